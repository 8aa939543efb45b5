"""The command's reports, with 100 jobs and with 100,000 points. They need no lab."""

import json
import os
import tempfile
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from unittest import mock

from ansible_collections.meshfleet.compute.plugins.module_utils._batch import summary
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.folder import RunFolder
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.point_folder import Start
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.points import expand
from tests.bench.measure import Figure, timed
from tests.unit.batch.desk import Desk, until
from tests.unit.command import program

ROUNDS, LIMIT_SECONDS = 5, 0.5


def many_jobs():
    """Half are looked at point by point, and half have a summary. One runs."""
    with host() as desk:
        jobs = [sweep(desk, f"job{number}", 25 if number % 2 else 200) for number in range(100)]
        desk.apply(*jobs)
        for job in jobs:
            end_points(job, 20)
        with running(desk, jobs[0]):
            assert len(program.report("jobs")["jobs"]) == 100
            yield from each_report(desk, "100 jobs", "job0")


def many_points(points=100_000):
    with host() as desk:
        job, size = sweep(desk, "large", points), f"{points:,} points"
        desk.apply(job)
        with running(desk, job):
            end_points(job, points * 9 // 10)
            yield limited(f"`jobs`, {size}, after 90% have ended unseen", seconds("jobs", rounds=1))
            assert program.report("jobs")["jobs"][0]["done"] == points * 9 // 10
            yield from each_report(desk, size, "large")
            yield beside_find(desk, f"`jobs --recount`, {size}", seconds("jobs", "--recount", rounds=1))


def each_report(desk, size, name):
    yield limited(f"`jobs`, {size}", seconds("jobs"))
    yield limited(f"`jobs JOB`, {size}", seconds("jobs", name))
    for words in (["results", name], ["logs", name], ["top"], ["models"]):
        yield beside_find(desk, f"`{words[0]}`, {size}", seconds(*words, rounds=3))


def seconds(*words, rounds=ROUNDS):
    return median(timed(program.path(), *words)[0] for _ in range(rounds))


def limited(work, value):
    return Figure(work, "s", value, "the limit", LIMIT_SECONDS, at_most=1)


def beside_find(desk, work, value):
    return Figure(work, "s", value, "`find` over the run folders", timed("find", desk.path, "-name", "x")[0])


@contextmanager
def host():
    """With a record of its own, since the lab's lists the jobs of earlier benchmarks."""
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, MESHFLEET_JOB_RECORD=f"{folder}/jobs", MESHFLEET_START_AT_BOOT="no"),
    ):
        yield Desk(Path(folder))


def sweep(desk, name, points):
    return {
        "name": name,
        "directory": str(desk.path / name),
        "command": ["sh", "-c", "echo {n}; exec sleep 3600"],
        "sweep": {"n": {"stop": points}},
        "results": {"file": "metrics.json", "minimize": "loss"},
        "parallel": 2,
    }


@contextmanager
def running(desk, job):
    """With a real driver, whose first two points never end."""
    desk.apply({**job, "state": "submitted"})
    try:
        until(Path(job["directory"], "n=1/run.log").exists)
        yield
    finally:
        desk.apply({**job, "state": "cancelled"})


def end_points(job, count):
    """Those after the first two, with a driver's own steps but without the processes."""
    folder = RunFolder(Path(job["directory"]))
    stored = folder.staged_job()
    for number, name in enumerate([point.name for point in expand(stored)][2 : count + 2]):
        point = folder.point(stored, name)
        with folder.locks.holding(name):
            point.mark_started(Start("bench", "here"))
            (point.path / "metrics.json").write_text(json.dumps({"loss": number * 7919 % 1000 / 1000}))
            point.write_exit_marker(0)
            summary.note_end(point, 0)
