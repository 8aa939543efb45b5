"""Killed runs are completed, an upgrade is all or nothing, and the token can be replaced."""

import contextlib
import os
import signal
import time
from unittest import mock

from tests.integration.ray_steps import HOSTS, TOKEN, end_keeper, ray_pid, start_keeper, try_every_host
from tests.integration.steps import Fleet, asleep, attempt, host_variables, on, try_on
from tests.lab.layout import MIRROR_URL, OLDER_RAY

fleet = Fleet("ray")


def kill_at(task, seconds, **variables):
    """Kill the controller some seconds into a task. The modules that it began run on."""
    # With skipped hosts hidden, a task's banner would come only once a host had finished it.
    with mock.patch.dict(os.environ, ANSIBLE_DISPLAY_SKIPPED_HOSTS="true"):
        running = fleet.begin("site", **variables)
    with running:
        said = ""
        while task not in said and (line := running.stdout.readline()):
            said += line
        time.sleep(seconds)
        # Ansible's workers have process groups of their own.
        for pid in [*attempt(["pgrep", "-P", str(running.pid)]).text.split(), running.pid]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
    assert task in said, said[-6000:]


def version():
    return try_every_host().succeeded().text.strip()


def environments():
    return [on(host, "ls /opt/meshfleet/ray/environments").split() for host in HOSTS]


def test_a_first_run_killed_again_and_again_is_completed():
    for task, seconds in [
        ("Install Tailscale", 2),
        ("Install Ray", 3),
        ("Start the head", 1),
        ("Start the workers", 1),
    ]:
        kill_at(task, seconds, ray_version=OLDER_RAY)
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
    kill_at("Get the head's token", 0)
    kill_at("Wait for every node to be alive", 0)
    fleet.play("site").succeeded()
    assert version() != OLDER_RAY
    assert [len(found) for found in environments()] == [1, 1, 1]
    try_on("head", "sudo ls /var/lib/meshfleet/ray/previous.json").failed("No such file")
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
