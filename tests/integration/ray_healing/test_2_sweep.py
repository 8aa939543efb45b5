"""A sweep runs through a worker's reboot and the head's."""

from collections import Counter

from tests.integration.batch_steps import jobs
from tests.integration.ray_steps import HOSTS, wait_until_whole
from tests.integration.steps import Fleet, on
from tests.lab import machines
from tests.lab.shell import wait_until

POINTS = 60
SCRIPT = """
    echo $0 >> /var/tmp/began
    sleep 3
    while test -e /run/hold; do echo $0 >> /var/tmp/held; sleep 1; done
    echo $0 > out
    echo $0 >> /var/tmp/ended
"""
JOB = {
    "name": "long",
    "directory": "long",
    "command": ["sh", "-c", SCRIPT, "{n}"],
    "sweep": {"n": {"stop": POINTS}},
    "scheduler": "ray",
}


def play(state):
    return Fleet("ray").play(
        "batch", more={"batch": {"hosts": {"head": None}}}, batch_jobs=[{**JOB, "state": state}]
    )


def tally(name, hosts=HOSTS):
    files = (machines.root_of(host) / "var/tmp" / name for host in hosts)
    return Counter(int(n) for file in files if file.exists() for n in file.read_text().split())


def reboot_under_a_point(host):
    """Otherwise the reboot may fall between two points. It clears /run, and so the hold."""
    on(host, "sudo touch /run/hold")
    wait_until(lambda: tally("held", [host]), f"a point to be held on {host}")
    machines.reboot([host])


def test_one_more_run_ends_it_and_repeats_no_finished_point():
    play("submitted").succeeded()
    wait_until(lambda: tally("ended", ["laptop"]), "a point to end on the laptop")
    reboot_under_a_point("laptop")
    so_far = len(tally("ended"))
    wait_until(lambda: len(tally("ended")) > so_far + 4, "the sweep to go on")
    reboot_under_a_point("head")
    wait_until_whole()
    assert len(tally("ended")) < POINTS

    play("finished").succeeded()
    assert jobs()["long"]["done"] == POINTS
    assert tally("ended") == Counter(range(POINTS))
    assert all(tally("began")[point] > 1 for point in tally("held"))
    assert sorted(map(int, on("head", "cat long/*/out").split())) == list(range(POINTS))
