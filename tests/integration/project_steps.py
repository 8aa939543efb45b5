"""The example project, and jobs whose packages conflict, on any scheduler."""

import csv
import io
import json
import shutil
import subprocess
import sys

import pytest

from tests.integration.steps import OUTPUT
from tests.lab.layout import REPOSITORY
from tests.wheels import make_wheel

PROJECT = REPOSITORY / "examples/project"
JOBS = "-e@examples/project/jobs.yml"


def check_example(read, tmp_path):
    """Hold the fetched table and summary to those of the programs run by hand. `read` takes JOB/FILE."""

    def by_hand(*argv):
        subprocess.run([sys.executable, *argv], cwd=tmp_path, check=True, capture_output=True)

    rows = list(csv.DictReader(io.StringIO(read("train/results.csv"))))
    assert sorted(row["degree"] for row in rows) == ["1"] * 3 + ["5"] * 3
    by_hand(PROJECT / "prepare.py")
    for row in rows:
        by_hand(PROJECT / "train.py", "--data=data.npz", f"--rate={row['rate']}", f"--degree={row['degree']}")
        metrics = json.loads((tmp_path / "metrics.json").read_text())
        assert float(row["loss"]) == pytest.approx(metrics["loss"])
        assert float(row["train.loss"]) == pytest.approx(metrics["train"]["loss"])
    assert rows == sorted(rows, key=lambda row: float(row["loss"]))
    summary = json.loads(read("summary/run/summary.json"))
    assert (summary["best"], summary["fits"]) == (rows[0]["point"], 6)
    return rows[0]["point"]


def run_project(fleet, host, scheduler, tmp_path, **variables):
    shutil.rmtree(OUTPUT / "batch", ignore_errors=True)
    played = fleet.play("batch", JOBS, scheduler=scheduler, **variables).succeeded()
    fetched = OUTPUT / "batch" / host
    best = check_example(lambda path: (fetched / path).read_text(), tmp_path)
    played.says("Best of train, by lowest loss", best)
    assert sorted(file.name for file in (fetched / "train" / best).iterdir()) == [
        "metrics.json",
        "params.json",
    ]


def conflicting_jobs(tmp_path, scheduler, **more):
    """Each point checks that it has its job's version of a package, and nothing of the host's Python."""
    jobs = []
    for version in ("1", "2"):
        wheel = make_wheel(tmp_path / version, "leaf", version)
        (tmp_path / version / "requirements.txt").write_text(f"./{wheel.name}\n")
        check = (
            f"import leaf, importlib.util as u; assert leaf.VERSION == '{version}' and not u.find_spec('ray')"
        )
        jobs.append(
            {
                "name": f"leaf{version}",
                "directory": f"runs/leaf{version}",
                "project": str(tmp_path / version),
                "command": ["python", "-c", check],
                "scheduler": scheduler,
                "state": "finished",
                **more,
            }
        )
    return jobs
