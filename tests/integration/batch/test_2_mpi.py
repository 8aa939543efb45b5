"""Sized jobs with real MPI ranks."""

import json

from tests.integration.batch_steps import jobs
from tests.integration.steps import Fleet
from tests.lab.layout import SITE_HOME

fleet = Fleet("batch")
HOME = SITE_HOME / "pat"
SETUP = ["module load python"]


def test_the_sized_example_stages_by_default_and_then_runs_its_layout():
    staged = fleet.play("batch", "-e@examples/sized.yml", setup=SETUP).succeeded()
    staged.says("jobs 2, points 2, nodes 3", "Skipped job_cluster_hello_large on login: It needs 300 GB")
    assert not fleet.play("batch", "-e@examples/sized.yml", setup=SETUP).succeeded().changed
    fleet.play("batch", "-e@examples/sized.yml", setup=SETUP, batch_job_state="finished").succeeded()
    assert {name: job["state"] for name, job in jobs().items()} == {
        "job_cluster_hello_small": "staged",
        "job_cluster_hello_medium": "finished",
    }
    assert json.loads((HOME / "runs/ranks/job_cluster_hello_medium/ranks.json").read_text()) == {
        "ranks": [
            {"host": host, "group": 2, "threads": "2"} for host in ("node1", "node1", "node2", "node2")
        ],
        "group_size": 2,
        "label": "on 2 nodes",
        "verbose": False,
    }
