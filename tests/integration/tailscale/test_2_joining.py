"""Bare hosts: each kind of key, each way to fail, and each package manager."""

import json

import pytest

from tests.integration.steps import Fleet, apt_install, on, put, try_on
from tests.lab import control, machines
from tests.lab.layout import MIRROR_URL

OAUTH_SECRET = f"{control.SAAS_OAUTH_SECRET}?baseURL={control.SAAS_URL}"


def play(playbook, *options, **variables):
    more = {"tailnet": {"hosts": {"server": None}}}
    return Fleet("tailscale").play(playbook, "--limit=server", *options, more=more, **variables)


def own_node():
    return json.loads(on("server", "tailscale status --json"))["Self"]


def granted_tags():
    return own_node().get("Tags")


@pytest.fixture(autouse=True)
def bare_host():
    machines.create(["server"])


def test_without_a_key_nothing_is_installed():
    assert not play("site", tailscale_auth_key="").failed("no key was given", "TS_AUTHKEY").changed
    try_on("server", "which tailscale").failed()


def test_a_rejected_key_and_a_silent_server_are_told_apart():
    # An unrelated dead source must not get in the way.
    put("server", "/etc/apt/sources.list.d/dead.list", f"deb {MIRROR_URL}/gone stable main\n")
    wrong = "hskey-auth-abcdefghijkl-" + "x" * 64
    refused = play("site", "-vvv", tailscale_auth_key=wrong).failed("rejected the key", "Make a new key")
    assert wrong not in refused.text
    silent = play("site", tailscale_login_server="https://control.lab:9", tailscale_timeout=5)
    silent.failed("Could not log in to https://control.lab:9 within 5 s")
    # As a file saved on Windows would give it.
    play("site", tailscale_auth_key=f"\ufeff{control.new_key('--tags=tag:fleet')}\r\n").succeeded()


def test_a_node_awaiting_approval_says_so():
    saas = {"tailscale_login_server": control.APPROVAL_URL, "tailscale_timeout": 4}
    for key in (control.SAAS_AUTH_KEY, ""):
        play("site", tailscale_auth_key=key, **saas).failed("awaiting approval after 4 s")


def test_an_oauth_secret_makes_a_permanent_node_whose_tags_can_change():
    saas = {"tailscale_login_server": control.SAAS_URL, "tailscale_auth_key": OAUTH_SECRET}
    wrong = {**saas, "tailscale_auth_key": OAUTH_SECRET.replace("987", "000")}
    play("site", **wrong).failed("rejected the key")

    assert control.SAAS_OAUTH_SECRET not in play("site", "-vvv", "--diff", **saas).succeeded().text
    asked = json.loads(control.SAAS_KEY_REQUEST.read_text())["capabilities"]["devices"]["create"]
    assert (asked["ephemeral"], asked["preauthorized"], granted_tags()) == (False, True, ["tag:fleet"])

    node_key = own_node()["PublicKey"]
    play("site", tailscale_tags=["gpu"], **saas).succeeded()
    assert granted_tags() == ["tag:gpu"]
    # The test server would also grant them without a new login. Tailscale's own would not.
    assert own_node()["PublicKey"] != node_key
    assert not play("site", tailscale_tags=["gpu"], **saas).succeeded().changed

    play("verify", tailscale_state="absent").failed("the role still has its login")


@pytest.mark.parametrize(
    ("release", "manager", "query"),
    [
        ('ID=rocky\nID_LIKE="rhel centos fedora"\nVERSION_ID=9.4', "dnf rpm", "rpm -q tailscale"),
        ("ID=cachyos\nID_LIKE=arch", "pacman-package-manager", "pacman -Q tailscale"),
    ],
    ids=["dnf", "pacman"],
)
def test_the_other_families_install_and_remove(release, manager, query):
    """The real package manager and repository, on a Debian host that claims to be of that family."""
    apt_install("server", f"iptables {manager}")
    put("server", "/etc/os-release", release)
    if "dnf" in manager:
        put("server", "/etc/dnf/vars/releasever", "9")
    else:
        put(
            "server", "/etc/pacman.conf", f"[extra]\nSigLevel = Never\nServer = {MIRROR_URL}/tailscale/arch\n"
        )
        on("server", "sudo mkdir -p /var/lib/pacman; sudo pacman -Sy")
    play("site").succeeded()
    on("server", f"sudo {query} && tailscale ip")
    play("teardown").succeeded()
    try_on("server", f"sudo {query} || ls /etc/yum.repos.d/tailscale.repo").failed()
