import os

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host import packages, ssh
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.module_utils._tailscale import (
    desired,
    login,
    repository,
    session,
)
from ansible_collections.meshfleet.compute.plugins.module_utils._tailscale.daemon import Daemon

JOINED = Daemon("Running", {"TailscaleIPs": ["100.64.0.2"], "Self": {"DNSName": "laptop.tailnet.test."}})


def test_spelling_does_not_matter():
    untidy = {
        "auth_key": "\ufeff tskey-auth-1\r\n",
        "tags": [" Tag:GPU", "fleet", "tag:gpu"],
        "advertise_routes": ["FD00:0::/64 ", "10.0.0.0/8"],
        "login_server": "HTTPS://Control.Example.org:443/ ",
    }
    flags = {"advertise-routes": "10.0.0.0/8,fd00::/64"}
    tidy = desired.Desired("tskey-auth-1", "https://control.example.org", ["tag:fleet", "tag:gpu"], flags)
    assert desired.parse(untidy) == tidy


def test_an_oauth_secret_keeps_the_users_own_options():
    key = desired.parse({"auth_key": "tskey-client-1?ephemeral=true", "tags": ["a"]}).key
    assert key == "tskey-client-1?ephemeral=true&preauthorized=true"


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"hostname": False}, "Quote it"),
        ({"hostname": "my_laptop"}, "not a valid Tailscale host name"),
        ({"tags": ["a,b"]}, "not a valid tag"),
        ({"advertise_routes": ["192.168.1.5/24"]}, "host bits set"),
        ({"advertise_routes": ["0.0.0.0/0"]}, "exit node"),
        ({"login_server": "headscale.example.org"}, "not a URL"),
        ({"auth_key": "tskey-client-1"}, "tailscale_tags"),
        ({"auth_key": "# comment\ntskey-auth-1"}, "several lines"),
    ],
)
def test_bad_input_is_named(values, message):
    with pytest.raises(Problem, match=message):
        desired.parse(values)


@pytest.mark.parametrize(
    ("text", "family", "where"),
    [
        ("ID=debian\nVERSION_CODENAME=trixie", "debian", ("debian", "trixie")),
        (
            'ID=linuxmint\nID_LIKE="ubuntu debian"\nVERSION_CODENAME=xia\nUBUNTU_CODENAME=noble',
            "debian",
            ("ubuntu", "noble"),
        ),
        (
            "ID=linuxmint\nID_LIKE=debian\nVERSION_CODENAME=faye\nDEBIAN_CODENAME=bookworm",
            "debian",
            ("debian", "bookworm"),
        ),
        (
            'ID=kali\nNAME="Kali GNU/Linux"\nID_LIKE=debian\nVERSION_CODENAME=kali-rolling',
            "debian",
            ("debian", "bookworm"),
        ),
        ('ID=debian\nNAME="Parrot Security"\nVERSION_CODENAME=lory', "debian", ("debian", "bookworm")),
        ("ID=parrot\nID_LIKE=debian\nVERSION_CODENAME=ara", "debian", ("debian", "bookworm")),
        ('ID=debian\nNAME="Debian GNU/Linux"\nVERSION_CODENAME=forky', "debian", ("debian", "forky")),
        ('# Don\'t edit\r\nID="rhel"\r\n\r\nVERSION_ID="9.4"\r\n', "fedora", "rhel/9"),
        ('ID="almalinux"\nID_LIKE="rhel centos fedora"', "fedora", "fedora"),
    ],
)
def test_each_distribution_gets_its_repository(recorded_host, text, family, where):
    host = recorded_host({"/etc/os-release": text})
    assert packages.family(host, wanted="Tailscale") == family
    locate = repository.apt_suite if family == "debian" else repository.dnf_folder
    assert locate(packages.os_release(host)) == where


def test_another_family_is_told_what_to_install(recorded_host):
    with pytest.raises(Problem, match="Alpine Linux is not of the"):
        packages.family(
            recorded_host({"/etc/os-release": 'ID=alpine\nPRETTY_NAME="Alpine Linux"'}), wanted="x"
        )


def test_a_headscale_key_does_not_go_to_the_vendor(recorded_host):
    with pytest.raises(Problem, match="Set tailscale_login_server"):
        login.log_in(recorded_host(), Daemon("NeedsLogin"), desired.parse({"auth_key": "hskey-1"}), timeout=1)


def test_the_ssh_session_is_found_above_sudo(recorded_host):
    host = recorded_host(
        {
            f"/proc/{os.getpid()}/status": "Name:\tpython\nPPid:\t4194400\n",
            "/proc/4194400/environ": "A=1\0SSH_CONNECTION=fe80::1%eth0 5000 fe80::2%eth0 22\0",
        }
    )
    assert ssh.current(host) == ssh.Session("fe80::1", "fe80::2")


def test_a_rename_is_refused_only_when_ansible_uses_that_name():
    over_tailnet = ssh.Session("100.64.0.1", "100.64.0.2")
    session.guard_settings(over_tailnet, JOINED, {"hostname": "new"}, reached_as="100.64.0.2")
    session.guard_settings(
        ssh.Session("10.0.0.1", "10.0.0.2"), JOINED, {"hostname": "new"}, reached_as="laptop"
    )
    with pytest.raises(Problem, match="would cut"):
        session.guard_settings(over_tailnet, JOINED, {"hostname": "new"}, reached_as="laptop")


def test_joining_is_refused_from_behind_carrier_nat():
    with pytest.raises(Problem, match="would cut"):
        session.guard_connecting(ssh.Session("100.70.0.9", "192.168.1.2"))
