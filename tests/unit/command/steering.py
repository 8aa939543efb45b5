"""What the tests of logs, cancel, retry and notify share."""

import contextlib
import subprocess

from tests.unit.batch.desk import until
from tests.unit.command import program

# Each point stays until there is a file for it, or for all.
GATED = 'until [ -e "$DESK/gate" -o -e "$DESK/gate-$1" ]; do sleep 0.02; done'


def named(desk, name, script="", **more):
    job = desk.counting(script, name=name, directory=str(desk.path / name), state="submitted", parallel=2)
    return {**job, **more}


def job(name="job"):
    return program.report("jobs", name)["jobs"][0]


def points(name="job"):
    return {point["name"]: point["state"] for point in program.report("jobs", name)["points"]}


def until_state(state, name="job"):
    until(lambda: job(name)["state"] == state)


@contextlib.contextmanager
def following(desk, *words):
    """It yields a function for all that has been printed. The command must end by itself."""
    file = desk.path / "followed"
    with file.open("wb") as output:
        process = subprocess.Popen([program.path(), "logs", *words, "-f"], stdout=output, stderr=output)
    try:
        yield file.read_text
        assert process.wait(60) == 0, file.read_text()
    finally:
        process.kill()
