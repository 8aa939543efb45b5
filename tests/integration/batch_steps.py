"""What the scenarios with batch jobs share."""

import hashlib
import json
import subprocess
import sys

from tests.integration.steps import OUTPUT, saved_report
from tests.lab.layout import REPOSITORY, SITE_HOME

AWKWARD = ["a b", 'it\'s "q"', "$(touch x) `id`", "one\ntwo", "../up/"]


def jobs(report="batch"):
    return {job["name"]: job for job in saved_report(report, "batch")["items"]}


def run_example(fleet, host, scheduler, tmp_path, *options, **variables):
    """Run examples/sweep.yml, and hold the fetched results to those of running the program here."""
    subprocess.run(["rm", "-rf", OUTPUT / "batch"], check=True)
    played = fleet.play("batch", "-e@examples/sweep.yml", *options, scheduler=scheduler, **variables)
    played.succeeded().says("fit: 12 of 12 done")
    names = [f"noise={n},rate={r},trial={t}" for n in (0.01, 0.5) for r in (0.1, 0.2, 0.3) for t in (0, 1)]
    for name in names:
        values = dict(pair.split("=") for pair in name.split(","))
        # Seeds are stored with users' results, so their rule is fixed.
        seed = int(hashlib.sha256(json.dumps([0, name]).encode()).hexdigest()[:8], 16) >> 1
        (tmp_path / "fit.json").write_text(json.dumps({"data": {"noise": float(values["noise"])}}))
        arguments = ["--config=fit.json", f"--rate={values['rate']}", f"--seed={seed}"]
        subprocess.run([sys.executable, REPOSITORY / "examples/fit.py", *arguments], cwd=tmp_path, check=True)
        fetched = OUTPUT / "batch" / host / "fit" / name
        assert (fetched / "result.json").read_text() == (tmp_path / "result.json").read_text()
        assert (fetched / "run.log").read_text().startswith("slope")
    return played


def awkward_job(scheduler, **more):
    return {
        "name": f"awkward-{scheduler}",
        "directory": f"~/pat's 100%x $runs/{scheduler}",
        "command": ["bash", "-c", 'printf %s "$1" > argument', "-", "{v}"],
        "sweep": {"v": AWKWARD},
        "scheduler": scheduler,
        "state": "finished",
        "fetch": True,
        **more,
    }


def awkward_values(host, scheduler):
    return sorted(
        file.read_text() for file in (OUTPUT / "batch" / host / f"awkward-{scheduler}").glob("*/argument")
    )


def gated(name, **more):
    """Each start is tallied, and point 2 waits for a file."""
    script = "echo $1 >> ~/$0.tally; until [ $1 != 2 -o -e ~/$0.gate ]; do sleep 0.1; done"
    script += "; [ $1 != 13 ] || { echo unlucky; exit 7; }"
    job = {"name": name, "directory": f"runs/{name}", "command": ["bash", "-c", script, name, "{n}"]}
    return {**job, "sweep": {"n": [1, 2, 3]}, "scheduler": "slurm", "state": "submitted", **more}


def tally(name):
    file = SITE_HOME / f"pat/{name}.tally"
    return sorted(map(int, file.read_text().split())) if file.exists() else []
