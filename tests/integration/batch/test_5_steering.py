"""Following, cancelling and retrying points on real Slurm and disBatch, and being told of the end."""

from tests.integration.batch_steps import gated, tally
from tests.integration.command_steps import Command
from tests.integration.steps import Fleet, on
from tests.lab.layout import GATEWAY, SITE_HOME
from tests.lab.shell import wait_until
from tests.servers import webhook_receiver

meshfleet = Command("login", ".local/bin/meshfleet")
SCRIPT = "echo $1 >> ~/$0.tally; echo begins; until [ -e ~/$0.gate ]; do sleep 0.1; done; echo ends"


def test_one_point_is_cancelled_and_retried_while_the_others_run():
    names = {"slurm": "steered", "disbatch": "shared"}
    with webhook_receiver(GATEWAY) as receiver:
        common = {
            "parallel": 2,
            "retries": 1,
            "notify": receiver.url,
            "setup": ["module load python disbatch"],
        }
        jobs = [
            gated(name, scheduler=scheduler, command=["bash", "-c", SCRIPT, name, "{n}"], **common)
            for scheduler, name in names.items()
        ]
        Fleet("batch").play("batch", batch_jobs=jobs).succeeded()
        for name in names.values():
            meshfleet.wait_for_points(name, {"n=1": "running", "n=2": "running"})
            meshfleet(f"cancel {name} n=3")
            meshfleet(f"cancel {name} n=1")
            assert meshfleet.points(name) == {"n=1": "cancelled", "n=2": "running", "n=3": "cancelled"}
        listed = on("login", "bash -lc 'squeue -h -r -t pending,running -o %j'")
        assert (listed.count("steered."), listed.count("shared.")) == (1, 1)
        (SITE_HOME / "pat/shared.gate").touch()
        assert meshfleet("retry steered") == "steered: Submitted 2 points."
        with meshfleet.following("steered n=3") as printed:
            wait_until(lambda: "begins" in printed(), "its first line")
            (SITE_HOME / "pat/steered.gate").touch()
        assert printed().endswith("begins\nends\n")
        wait_until(lambda: len(receiver.events) == 2, "two notices", 90)
    assert (tally("steered"), tally("shared")) == ([1, 1, 2, 3], [1, 2])
    assert sorted(event["message"] for event in receiver.events) == [
        "Job shared on login was cancelled: 1 of 3 done, 2 cancelled.",
        "Job steered on login has finished: 3 of 3 done.",
    ]
