"""A user submits, watches, cancels, retries and ranks a sweep on Ray, and never opens its run folder."""

import pytest

from tests.integration.command_steps import Command
from tests.integration.steps import Fleet, on
from tests.lab.layout import GATEWAY
from tests.lab.shell import wait_until
from tests.servers import webhook_receiver

fleet, meshfleet = Fleet("every_day"), Command("head")
# A point stays until its host has a file for it. Without that of the mended data, depth 2 then fails.
TRAIN = """
    echo "depth $0 begins on $(hostname) with $API_KEY"
    until [ -e /var/tmp/go-$0 ]; do sleep 0.2; done
    [ $0 != 2 -o -e /var/tmp/mended ] || { echo "no data"; exit 3; }
    printf '{"loss": 0.%s}' $(( ($0 - 3) * ($0 - 3) + 1 )) > metrics.json; echo "depth $0 ends"
"""


@pytest.fixture(scope="module")
def receiver():
    with webhook_receiver(GATEWAY) as server:
        yield server
    for host in ("head", "laptop"):
        on(host, "sudo meshfleet resume; rm -f /var/tmp/go-* /var/tmp/mended")
    on("head", "meshfleet cancel summary; meshfleet cancel train; rm -rf runs/train runs/summary")


def touch(*names):
    for host in ("head", "laptop"):
        on(host, f"cd /var/tmp; touch {' '.join(names)}")


def messages(receiver):
    print(*(event["message"] for event in receiver.events), sep="\n")
    return sorted(event["message"] for event in receiver.events)


def test_a_points_log_is_seen_as_another_host_writes_it(receiver):
    common = {"scheduler": "ray", "state": "submitted", "notify": f"{receiver.url}/s3cret-topic"}
    train = {
        "name": "train",
        "directory": "runs/train",
        "command": ["sh", "-c", TRAIN, "{depth}"],
        "sweep": {"depth": [1, 2, 3, 4, 5]},
        "env": {"API_KEY": "hunter-two"},
        "results": {"file": "metrics.json", "minimize": "loss"},
    }
    summary = {
        "name": "summary",
        "directory": "runs/summary",
        "command": ["ls", "needs/train"],
        "needs": ["train"],
    }
    jobs = [{**common, **train}, {**common, **summary, "scheduler": "local"}]
    assert "s3cret" not in fleet.play("batch", "--diff", "-vvv", batch_jobs=jobs).succeeded().text
    wait_until(lambda: meshfleet("logs train").count("begins on") == 2, "two logs")
    assert "begins on laptop with $API_KEY" in meshfleet("logs train")


def test_a_queued_and_a_running_point_are_cancelled_alone(receiver):
    hosts = {host: name for name, host in meshfleet.points("train", "host").items() if host}
    queued = [name for name, state in meshfleet.points("train").items() if state == "waiting"]
    # One waits in Ray's queue, and one in the driver's.
    for name in (queued[0], queued[-1], hosts["laptop"]):
        meshfleet(f"cancel train {name}")
    cancelled = dict.fromkeys([queued[0], queued[-1], hosts["laptop"]], "cancelled")
    meshfleet.wait_for_points("train", {**cancelled, hosts["head"]: "running", queued[1]: "running"})
    wait_until(lambda: on("laptop", "pgrep -fc '[b]egins on'") == "1", "one point on the laptop", 10)
    meshfleet("jobs train")


def test_a_pause_moves_a_point_whose_log_is_followed_to_its_end(receiver):
    hosts = meshfleet.points("train", "host")
    moving, staying = (next(name for name in hosts if hosts[name] == host) for host in ("laptop", "head"))
    with meshfleet.following(f"train {moving}") as printed:
        wait_until(lambda: "begins on laptop" in printed(), "its first line")
        on("laptop", "sudo meshfleet pause --now")
        meshfleet.wait_for_points("train", {moving: "waiting"})
        touch(f"go-{staying[-1]}")
        wait_until(lambda: "begins on head" in printed(), "it to move", 90)
        on("laptop", "sudo meshfleet resume")
        # While the job runs, they take the free host.
        assert "Submitted" in meshfleet("retry train")
        wait_until(
            lambda: list(meshfleet.points("train").values()).count("running") == 2, "a retried point", 90
        )
        touch(f"go-{moving[-1]}")
    assert (printed().count("begins"), printed().count("starts again")) == (2, 1)
    assert not receiver.events


def test_the_user_is_told_of_the_failure_and_sees_why(receiver):
    touch(*(f"go-{depth}" for depth in range(1, 6)))
    wait_until(lambda: len(receiver.events) == 2, "two notices", 90)
    assert messages(receiver) == [
        "Job summary on head is held back: train has failed at 1 of its 5 points. "
        "See: meshfleet jobs summary",
        "Job train on head has failed: 4 of 5 done, 1 failed. Best: depth=3, with loss 0.1. "
        "See: meshfleet jobs train",
    ]
    assert "depth=2 | no data" in meshfleet("logs train")


def test_a_retry_finishes_the_chain_and_the_points_are_ranked(receiver):
    receiver.events.clear()
    touch("mended")
    # It also warns that this host starts nothing at boot.
    said = meshfleet("retry train").splitlines()
    assert {"train: Submitted 1 point.", "summary: It waits for train."} <= set(said)
    assert meshfleet("logs summary -f").splitlines()[-5:] == [f"depth={depth}" for depth in range(1, 6)]
    wait_until(lambda: len(receiver.events) == 2, "two notices")
    assert messages(receiver) == [
        "Job summary on head has finished: 1 of 1 done.",
        "Job train on head has finished: 5 of 5 done. Best: depth=3, with loss 0.1.",
    ]
    table = meshfleet("results train")
    assert table.index("depth=3") < table.index("depth=2") < table.index("depth=1")
    assert on("laptop", "sudo grep -rls s3cret-topi[c] ~meshfleet-ray/batch /tmp; true") == ""
