"""`meshfleet jobs`: every job on this host's record, or one job's points."""

from __future__ import annotations

import argparse
import functools
from collections.abc import Iterator, Mapping
from typing import Any

from .._batch import overview, states
from .._batch.contract import Progress
from .._batch.glance import Listings, glance
from .._batch.host_record import HostRecord
from .._batch.job import ON_SLURM
from .._batch.overview import Listed
from .._host.problem import Problem, as_problem
from .._host.text import duration, table
from .._host.threads import answers_within
from . import finding, job_points

EXAMPLES = """
meshfleet jobs                         Every job
meshfleet jobs train                   Its points, and why any waits
meshfleet jobs train --state failed    Only those that failed
meshfleet jobs ~/runs/old              By its run folder, which is listed from then on
"""
COUNTS = ("points", "done", "failed", "interrupted", "cancelled", "running", "waiting")
JOB_STATES = ("staged", "waiting", "running", "finished", "failed", "cancelled")
Item = dict[str, Any]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    finding.add_job(parser, optional=True)
    parser.add_argument("--state", type=str.lower, help="only the jobs, or a job's points, in this state")
    parser.add_argument("--all", action="store_true", help="all of a job's points, however many")
    parser.add_argument("--recount", action="store_true", help="look into every point's folder anew")


def collect(arguments: argparse.Namespace) -> dict[str, Any]:
    known = job_points.STATES if arguments.job else JOB_STATES
    if arguments.state and arguments.state not in known:
        cause = f"{arguments.state} is not a state of a {'point' if arguments.job else 'job'}."
        raise Problem(cause, f"Use one of: {', '.join(known)}.")
    if arguments.job:
        return _one(arguments)
    found = overview.listed()
    look = functools.partial(_look, listings=Listings(), recount=arguments.recount)
    # Only the waits for Slurm gain by threads.
    on_slurm = [index for index, one in enumerate(found) if one.scheduler in ON_SLURM]
    looked = answers_within(None, lambda index: look(found[index]), on_slurm)
    items = [looked.get(index) or look(one) for index, one in enumerate(found)]
    return {
        "jobs": [item for item in items if arguments.state in (None, item["state"])],
        "only": arguments.state,
        "other_hosts": HostRecord.of_this_user().other_hosts(),
    }


def show(data: Mapping[str, Any]) -> Iterator[str]:
    jobs = data["jobs"]
    if jobs:
        yield from _table(jobs)
    elif data["only"]:
        yield f"No job is {data['only']}."
    else:
        yield "No jobs yet. batch.yml stages them, and `meshfleet jobs PATH` adds a run folder."
    notes = [f"{job['name']}: {job['reason']}" for job in jobs if job["reason"]]
    if data["other_hosts"]:
        notes.append(f"Hosts that share this home have their own jobs: {', '.join(data['other_hosts'])}.")
    if notes:
        yield from ["", *notes]
    if "points" in data:
        yield from ["", *job_points.show(data)]


def merge(by_host: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """A run folder that several hosts see is listed once, from the host that knows of work on it."""
    jobs: dict[object, Item] = {}
    merged: dict[str, Any] = {"only": None}
    for host, data in by_host.items():
        for job in data["jobs"]:
            key = job["id"] or (host, job["directory"])
            if key not in jobs or (_is_active(job) and not _is_active(jobs[key])):
                jobs[key] = {**job, "host": host}
        merged = {**data, **merged, "only": data["only"]}
    return {**merged, "jobs": list(jobs.values()), "other_hosts": []}


def _one(arguments: argparse.Namespace) -> dict[str, Any]:
    folder = finding.find_job(arguments.job)
    job = folder.staged_job()
    census = glance(folder, job, Listings(), recount=arguments.recount)
    progress = census.progress()
    item = _item(Listed(folder, job.name, job.scheduler, folder.identity()), progress)
    points = job_points.collect(census, progress, arguments.state, every=arguments.all)
    return {"jobs": [item], "named": arguments.job, "only": arguments.state, "other_hosts": [], **points}


def _look(one: Listed, listings: Listings, *, recount: bool) -> Item:
    problem = one.problem
    if one.job:
        try:
            return _item(one, glance(one.folder, one.job, listings, recount=recount).progress())
        except Exception as error:
            problem = as_problem(error)
    assert problem, "the record lists no job that is not staged"
    unknown = {**dict.fromkeys(COUNTS), "reason": f"{problem.cause} {problem.remedy}"}
    return {**_item(one, Progress(str(one.folder.path))), **unknown}


def _item(one: Listed, progress: Progress) -> Item:
    return {
        "name": one.name,
        "directory": progress.directory,
        "id": one.identity,
        "scheduler": one.scheduler,
        "state": states.broad(progress),
        **{name: getattr(progress, name) for name in COUNTS},
        "seconds_left": progress.seconds_left,
        "reason": states.reason(progress),
    }


def _is_active(job: Item) -> bool:
    return job["state"] in ("waiting", "running")


def _table(jobs: list[Item]) -> list[str]:
    hosts = ["HOST"] if "host" in jobs[0] else []
    # The rarer ones only where they occur.
    counts = [name for name in COUNTS[2:] if name in ("running", "failed") or any(job[name] for job in jobs)]
    rows = (
        [
            *(job["host"] for _ in hosts),
            job["name"],
            job["state"],
            f"{job['done']:,}/{job['points']:,}" if job["points"] else None,
            *(job[name] or None for name in counts),
            None if job["seconds_left"] is None else duration(job["seconds_left"]),
            job["scheduler"],
            job["directory"],
        ]
        for job in jobs
    )
    return table(
        [*hosts, "JOB", "STATE", "DONE", *map(str.upper, counts), "LEFT", "SCHEDULER", "FOLDER"], rows
    )
