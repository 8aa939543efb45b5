"""Killed runs are completed, an upgrade is all or nothing, and the token can be replaced."""

import contextlib
import os
import signal
import subprocess
import time

from tests.integration.ray_steps import HOSTS, TOKEN, end_keeper, ray_pid, start_keeper, try_every_host
from tests.integration.steps import Fleet, asleep, attempt, host_variables, on, try_on
from tests.lab.layout import MIRROR_URL, OLDER_RAY
from tests.lab.machines import ssh_command

fleet = Fleet("ray")
ENVIRONMENTS = "/opt/meshfleet/ray/environments"
PREVIOUS = "/var/lib/meshfleet/ray/previous.json"


def holds(host, condition):
    return try_on(host, "sudo sh", condition.encode()).status == 0


def kill_when(host, condition, **variables):
    """Kill site.yml as soon as a shell condition holds on a host. The modules that it began run on."""
    assert not holds(host, condition)
    # The host polls, since some steps take little longer than a new SSH connection.
    watch = ssh_command(host, f"sudo sh -c 'until {condition}; do sleep 0.02; done'")
    with (
        subprocess.Popen(watch, stdin=subprocess.DEVNULL) as watcher,
        fleet.begin("site", **variables) as site,
    ):
        while watcher.poll() is None and site.poll() is None:
            time.sleep(0.01)
        watcher.kill()
        assert site.poll() is None, site.stdout.read()[-6000:]
        # Ansible's workers have process groups of their own. It must start no more while we list them.
        site.send_signal(signal.SIGSTOP)
        for pid in [*attempt(["pgrep", "-P", str(site.pid)]).text.split(), site.pid]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
    assert watcher.returncode == 0


def version():
    return try_every_host().succeeded().text.strip()


def environments():
    return [on(host, f"ls {ENVIRONMENTS}").split() for host in HOSTS]


def test_a_first_run_killed_again_and_again_is_completed():
    # Each file is among the first that its step writes: Tailscale's install, Ray's, and a node's start.
    kill_when("head", "test -e /etc/apt/sources.list.d/tailscale.list", ray_version=OLDER_RAY)
    kill_when("head", f"test -e {ENVIRONMENTS}/*/pyvenv.cfg", ray_version=OLDER_RAY)
    kill_when("head", f"test -e {TOKEN}", ray_version=OLDER_RAY)
    kill_when("server", f"test -e {TOKEN}", ray_version=OLDER_RAY)
    fleet.play("site", ray_version=OLDER_RAY).succeeded()
    assert version() == OLDER_RAY
    assert not fleet.play("site", ray_version=OLDER_RAY).succeeded().changed


def test_no_node_switches_unless_every_member_is_prepared_and_idle():
    before = [ray_pid(host) for host in HOSTS]
    refusal = ("server: It is asleep, failed or outside the limit", "ray_version would lock it out")
    assert not fleet.play("site", more=asleep("server")).failed(*refusal).changed
    assert not fleet.play("site", "--limit=head,laptop").failed(*refusal).changed
    no_wheels = host_variables("server", ray_wheelhouse=f"{MIRROR_URL}/python")
    fleet.play("site", more=no_wheels).failed("Could not install ray", *refusal)
    start_keeper("head")
    fleet.play("site", ray_idle_timeout=2).failed("actor keeper")
    end_keeper()
    assert [ray_pid(host) for host in HOSTS] == before
    assert [len(found) for found in environments()] == [2, 2, 2]


def test_an_upgrade_that_does_not_come_up_is_rolled_back():
    token = on("head", f"cat {TOKEN}")
    broken = host_variables("server", ray_environment={"PYTHONHOME": "/nowhere"})
    failed = fleet.play("site", more=broken, ray_start_timeout=120, ray_rotate_token=True, ray_port=6400)
    failed.failed("did not come up on server", *(f"{h} is rolled back, and serves as before" for h in HOSTS))
    assert version() == OLDER_RAY
    assert on("head", f"cat {TOKEN}") == token
    assert "6379" in on("head", "sudo nft list chain inet meshfleet ray")


def test_an_upgrade_killed_halfway_is_completed():
    # While the head switches, and then when a worker has started but the change is not yet confirmed.
    kill_when("head", f"test -e {PREVIOUS}")
    kill_when("server", f"test -e {PREVIOUS} && systemctl --quiet is-active meshfleet-ray")
    assert all(holds(host, f"test -e {PREVIOUS}") for host in ("head", "server"))
    fleet.play("site").succeeded()
    assert version() != OLDER_RAY
    assert [len(found) for found in environments()] == [1, 1, 1]
    try_on("head", f"sudo ls {PREVIOUS}").failed("No such file")
    assert not fleet.play("site").succeeded().changed


def test_the_token_is_rotated_and_never_shown():
    old = on("head", f"cat {TOKEN}")
    fleet.play("site", more=asleep("laptop"), ray_rotate_token=True).failed("the token would lock it out")
    assert fleet.play("site", "--check", ray_rotate_token=True).succeeded().changed == set(HOSTS)
    rotated = fleet.play("site", "-vvv", "--diff", ray_rotate_token=True).succeeded()
    (new,) = {on(host, f"cat {TOKEN}") for host in HOSTS}
    assert new != old
    assert new not in rotated.text
    assert old not in rotated.text
    try_every_host().succeeded()
    try_on("server", f"meshfleet-run env RAY_AUTH_TOKEN={old} ray job list").failed()
    assert on("head", f"sudo grep -rlF {old} /var/lib/meshfleet --exclude-dir=tmp; true") == ""
