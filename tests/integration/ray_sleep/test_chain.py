"""One submission, and then no playbook until the chain has ended. The tests are its steps, in order."""

import time

from tests.integration.batch_steps import jobs
from tests.integration.steps import Fleet, apt_install, on
from tests.lab import machines
from tests.lab.shell import wait_until

fleet = Fleet("ray_sleep")
POINTS = 4
# A point stays while its host has a file for it in /run, which a reboot clears.
TRAIN = """
    echo $0 >> /var/tmp/began; echo begun > out
    while [ -e /run/hold -o -e /run/hold-$0 ]; do echo $0 >> /var/tmp/held; sleep 0.5; done
    echo $(( $0 * $(cat needs/prepare/run/data) )) > out; echo $0 >> /var/tmp/ended
"""


def job(name, script, **more):
    return {"name": name, "directory": name, "command": ["sh", "-c", *script], "scheduler": "ray", **more}


CHAIN = [
    job(
        "summary", ["cat needs/train/*/out > all; hostname"], needs=["train"], resources={"hosts": ["server"]}
    ),
    job("train", [TRAIN, "{n}"], needs=["prepare"], sweep={"n": {"stop": POINTS}}),
    job("prepare", ["echo 10 > data"]),
]


def lines(host, name):
    file = machines.root_of(host) / "var/tmp" / name
    return file.read_text().split() if file.exists() else []


def runs(pattern):
    return sorted((machines.root_of("head") / "home/pat").glob(pattern))


def boot_files():
    lingers = (machines.root_of("head") / "var/lib/systemd/linger").glob("*")
    return [*runs(".config/systemd/user/*.service"), *lingers]


def test_the_submission_arranges_to_start_at_boot_without_root():
    # As most systems have them.
    apt_install("head", "libpam-systemd polkitd")
    on("server", "sudo touch /run/hold")
    played = fleet.play("batch", batch_jobs=CHAIN, batch_job_state="submitted").succeeded()
    played.says("summary on head waits for train")
    assert len(boot_files()) == 2


def test_a_sleeping_nodes_point_runs_elsewhere_and_ends_there_when_the_node_wakes():
    point = wait_until(lambda: lines("server", "held"), "a point to be held on the worker")[0]
    on("head", f"sudo touch /run/hold-{point}")
    with machines.suspended("server"):
        fell_asleep, ticks = time.monotonic(), len(lines("server", "held"))
        wait_until(lambda: point in lines("head", "held"), "the point to move", seconds=120)
        print(f"The point moved after {time.monotonic() - fell_asleep:.0f} s.")
        # A shorter sleep is left to Ray.
        time.sleep(max(0, fell_asleep + 62 - time.monotonic()))
    logs = wait_until(
        lambda: runs(f"train/n={point}/.attempt-*/run.log"), "the worker to hand in what it had"
    )
    assert "This node slept" in logs[0].read_text()
    assert lines("server", "held").count(point) <= ticks + 2
    on("server", "sudo rm /run/hold")


def test_the_chain_carries_on_after_the_head_has_rebooted():
    assert not runs("summary/run/.meshfleet-started")
    starts = len(lines("head", "began") + lines("server", "began"))
    machines.reboot(["head"])
    booted = time.monotonic()
    wait_until(lambda: len(lines("head", "began") + lines("server", "began")) > starts, "work", seconds=120)
    print(f"Work moved again after {time.monotonic() - booted:.0f} s.")
    wait_until(lambda: runs("summary/run/.meshfleet-exit-0"), "the chain to end", seconds=180)


def test_each_point_has_one_result_and_nothing_starts_at_boot_any_more():
    assert on("head", "cat summary/run/all summary/run/run.log").split() == ["0", "10", "20", "30", "server"]
    assert sorted(lines("head", "ended") + lines("server", "ended")) == list(map(str, range(POINTS)))
    assert (len(runs("train/*/.meshfleet-exit-0")), runs("train/*/.attempt-*/.meshfleet-exit-*")) == (
        POINTS,
        [],
    )
    wait_until(lambda: not boot_files(), "the unit and the lingering to go")
    assert not fleet.play("batch", batch_jobs=CHAIN, batch_job_state="finished").succeeded().changed
    assert [one["state"] for one in jobs().values()] == ["finished"] * 3
