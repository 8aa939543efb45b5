"""The batch jobs' report, from what the transfers found on each host."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path

from ...module_utils._batch import states
from ...module_utils._batch.contract import Failure, JobSummary, Summary
from ...module_utils._batch.job import ON_SLURM
from ...module_utils._host.problem import Problem
from ...module_utils._host.text import duration
from .._problems import HostProblem
from .._reports.report import Column, Item, Picture, Report, no_answer, tabulate
from . import ranking, sweep_plots

COUNTS = ("done", "failed", "interrupted", "cancelled", "running", "waiting")
PICTURE = Path(__file__).with_name("picture.html.j2")
# The saved report has more.
SHOWN_FAILURES = 10


def status(answers: Mapping[str, Summary | list[Problem]], errors: Mapping[str, str]) -> Report:
    """`errors` are those of the hosts that gave no answer."""
    items, skipped = [], []
    problems = [no_answer(host, error) for host, error in errors.items()]
    for host, answer in answers.items():
        faults = answer.problems if isinstance(answer, Summary) else answer
        problems += [HostProblem(host, f"Its jobs cannot be read: {p.cause}", p.remedy) for p in faults]
        if not isinstance(answer, Summary):
            continue
        for job in answer.jobs:
            items.append(_item(host, job))
            problems += _problems(host, job)
        skipped += [{"host": host, "name": name, "reason": why} for name, why in answer.skipped.items()]
    counts = [name for name in COUNTS if name != "cancelled" or any(item.get(name) for item in items)]
    columns: dict[str, Column] = {
        "HOST": "host",
        "JOB": "name",
        "SCHEDULER": "scheduler",
        "STATE": "state",
        **{name.upper(): _count(name) for name in ("nodes", "points", *counts)},
        "FOLDER": "directory",
    }
    notes = _footer(items, skipped)
    table = tabulate("Batch jobs", columns, items, [*notes, *ranking.lines(items)])
    picture = Picture(PICTURE, {"counts": COUNTS, "notes": notes, "sweep": sweep_plots.sweep}, is_wide=True)
    return Report("batch", items, problems, table, {"skipped": skipped}, picture)


def unfinished(host: str, summary: Summary) -> list[HostProblem]:
    """A problem for each job that was to be finished and is not."""
    return [
        HostProblem(
            host,
            f"A job has not finished. {progress_line(job)}.",
            "It goes on; run batch.yml to wait again." if job.is_awaited else "See the problems above.",
        )
        for job in summary.jobs
        if job.wanted == "finished" and not job.progress.is_finished
    ]


def progress_line(job: JobSummary) -> str:
    progress = job.progress
    counts = [f"{progress.done:,} of {progress.points:,} done"]
    counts += [f"{count:,} {name}" for name in COUNTS[1:] if (count := getattr(progress, name))]
    line = f"{job.name}: {', '.join(counts)}"
    if progress.waits_for:
        return f"{line} (waits for {', '.join(progress.waits_for)})"
    if progress.obstacle:
        return f"{line} (held back)"
    if progress.outage:
        return f"{line} (Slurm does not answer)"
    return f"{line} ({', '.join(progress.pending_reasons)})" if progress.pending_reasons else line


def _item(host: str, job: JobSummary) -> Item:
    item, progress = asdict(job), job.progress
    counted = item.pop("progress")
    if not progress.staged:
        counted = {"directory": progress.directory, "staged": False}
    state = "unknown" if job.problem else states.detailed(progress)
    return {"host": host, "state": state, **item, **counted, "active": progress.active}


def _count(name: str) -> Column:
    return lambda item: f"{item[name]:,}" if item.get(name) else None


def _footer(items: list[Item], skipped: list[dict[str, str]]) -> list[str]:
    lines = [f"Skipped {one['name']} on {one['host']}: {one['reason']}" for one in skipped]
    for job in items:
        if job.get("seconds_left"):
            lines.append(f"{job['name']} on {job['host']} has about {duration(job['seconds_left'])} left")
        if job.get("waits_for"):
            lines.append(f"{job['name']} on {job['host']} waits for {', '.join(job['waits_for'])}")
        if job.get("pending_reasons"):
            waits = "waits in Slurm's queue" if job["scheduler"] in ON_SLURM else "waits"
            lines.append(f"{job['name']} on {job['host']} {waits}: {', '.join(job['pending_reasons'])}")
    if staged := [job for job in items if job["state"] == "staged"]:
        totals = f"jobs {len(staged):,}, points {sum(job['waiting'] for job in staged):,}"
        if nodes := sum(job["nodes"] or 0 for job in staged):
            totals += f", nodes {nodes:,}"
        lines.append(f"Staged and not submitted: {totals}. `state: submitted` starts a job.")
    return lines


def _problems(host: str, job: JobSummary) -> list[HostProblem]:
    if job.wanted == "cancelled" or states.detailed(job.progress) == "cancelled":
        return []
    found = [*_failed_points(job), *_slurm_problems(job), *_abandoned_points(job)]
    if job.problem:
        found.append(job.problem)
    if obstacle := job.progress.obstacle:
        found.append(Problem(f"It is held back: {obstacle.cause}", obstacle.remedy))
    return [HostProblem(host, f"{job.name}: {problem.cause}", problem.remedy) for problem in found]


def _failed_points(job: JobSummary) -> Iterator[Problem]:
    """Points that ended with the same code and last lines are one problem."""
    alike: dict[tuple[int | None, str], list[Failure]] = {}
    for failure in job.progress.failures:
        if failure.state == "failed":
            # A traceback has the point's own folder in each path.
            said = re.sub(rf"[^\s\"']*/{re.escape(failure.point)}/", "", _quoted(failure.last_lines))
            alike.setdefault((failure.exit_code, said), []).append(failure)
    unshown = job.progress.failed
    for (code, last_lines), (first, *others) in list(alike.items())[:SHOWN_FAILURES]:
        points = f"{first.point} and {len(others):,} more" if others else first.point
        yield Problem(
            f"{points} failed with exit code {code}.{last_lines}",
            f"Read `meshfleet logs {job.name} {first.point}`. Then correct the job, "
            f"or run `meshfleet retry {job.name}`.",
        )
        unshown -= 1 + len(others)
    if unshown:
        yield Problem(f"{unshown:,} more points failed.", f"See `meshfleet jobs {job.name} --state failed`.")


def _slurm_problems(job: JobSummary) -> Iterator[Problem]:
    progress = job.progress
    if progress.outage:
        yield Problem(
            "Slurm does not answer, so its unfinished points count as waiting."
            + _quoted(progress.outage.splitlines()),
            "Look again when Slurm is back. What was submitted goes on by itself.",
        )
    if progress.stuck_reasons:
        yield Problem(
            f"Slurm will not start it as it was submitted: {', '.join(progress.stuck_reasons)}.",
            f"Run `meshfleet cancel {job.name}`. Then bring the job's `slurm` and `resources` "
            "within the site's limits (`scontrol show partition`, `sacctmgr show qos`), and submit it again.",
        )


def _abandoned_points(job: JobSummary) -> Iterator[Problem]:
    progress = job.progress
    count = progress.abandoned
    if not count or progress.waits_for:
        return
    cause = f"{count:,} of its points stopped or never started."
    killed = next((failure for failure in progress.failures if failure.state == "interrupted"), None)
    if killed and killed.exit_code:
        cause += f" {killed.point} was killed by signal {killed.exit_code - 128}."
    yield Problem(
        cause + _quoted(progress.scheduler_said),
        f"`meshfleet retry {job.name}` submits them again. If time or memory ran out, allow more, "
        "and run batch.yml.",
    )


def _quoted(lines: list[str]) -> str:
    return "".join(f"\n    | {''.join(c for c in line if c.isprintable())}" for line in lines)
