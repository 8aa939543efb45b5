"""The batch jobs' report, from what each host's steps found."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from .._problems import HostProblem

Item = Mapping[str, Any]
COUNTS = ("done", "failed", "interrupted", "running", "waiting")
# The saved report has more.
SHOWN_FAILURES = 10


def state(job: Item) -> str:
    if not job["staged"]:
        return "not staged"
    if job["active"]:
        return "running" if job["running"] else "queued"
    if job["done"] == job["points"]:
        return "finished"
    if job["failed"]:
        return "failed"
    return "interrupted" if job["interrupted"] or job["was_submitted"] else "staged"


def progress(job: Item) -> str:
    counts = [f"{job['done']:,} of {job['points']:,} done"]
    counts += [f"{job[key]:,} {key}" for key in COUNTS[1:] if job[key]]
    line = f"{job['name']}: {', '.join(counts)}"
    if job.get("outage"):
        return f"{line} (Slurm does not answer)"
    return f"{line} ({', '.join(job['pending_reasons'])})" if job.get("pending_reasons") else line


def problems(host: str, job: Item) -> Iterator[HostProblem]:
    if not job["staged"] or job["wanted"] == "cancelled":
        return
    yield from _failures(host, job)
    yield from _slurm_problems(host, job)
    abandoned = job["interrupted"] + (job["waiting"] - job["queued"]) * job["was_submitted"]
    if abandoned:
        killed = next((failure for failure in job["failures"] if failure["state"] == "interrupted"), None)
        how = (
            f" {killed['point']} was killed by signal {killed['exit_code'] - 128}."
            if killed and killed["exit_code"]
            else ""
        )
        yield HostProblem(
            host,
            f"{job['name']}: {abandoned:,} of its points stopped or never started.{how}"
            + _quoted(job["scheduler_said"]),
            "Run batch.yml to submit them again. If time or memory ran out, allow more first.",
        )


def footer(report: Item) -> list[str]:
    lines = [f"Skipped {one['name']} on {one['host']}: {one['reason']}" for one in report["skipped"]]
    lines += [
        f"{job['name']} on {job['host']} waits in Slurm's queue: {', '.join(job['pending_reasons'])}"
        for job in report["items"]
        if job.get("pending_reasons")
    ]
    staged = [job for job in report["items"] if job["state"] == "staged"]
    if staged:
        points, nodes = sum(job["waiting"] for job in staged), sum(job["nodes"] or 0 for job in staged)
        lines.append(
            f"Staged and not submitted: jobs {len(staged):,}, points {points:,}"
            + f", nodes {nodes:,}" * bool(nodes)
            + ". `state: submitted` starts a job."
        )
    return lines


def _slurm_problems(host: str, job: Item) -> Iterator[HostProblem]:
    if job.get("outage"):
        yield HostProblem(
            host,
            f"{job['name']}: Slurm does not answer, so its unfinished points count as waiting."
            + _quoted(job["outage"].splitlines()),
            "Look again when Slurm is back. What was submitted goes on by itself.",
        )
    if job.get("stuck_reasons"):
        yield HostProblem(
            host,
            f"{job['name']}: Slurm will not start it as it was submitted: {', '.join(job['stuck_reasons'])}.",
            "Run batch.yml once with `state: cancelled`. Then bring the job's `slurm` and `resources` "
            "within the site's limits (`scontrol show partition`, `sacctmgr show qos`), and submit it again.",
        )


def _failures(host: str, job: Item) -> Iterator[HostProblem]:
    """Points that ended with the same code and words are one problem."""
    alike: dict[tuple[int, str], list[Item]] = {}
    for failure in job["failures"]:
        if failure["state"] == "failed":
            alike.setdefault((failure["exit_code"], _quoted(failure["last_lines"])), []).append(failure)
    unshown = job["failed"]
    retry = "Run batch.yml with -e batch_retry_failed=true, or correct the job."
    for (code, words), (first, *others) in list(alike.items())[:SHOWN_FAILURES]:
        points = first["point"] + f" and {len(others):,} more" * bool(others)
        cause = f"{job['name']}: {points} failed with exit code {code}.{words}"
        yield HostProblem(host, cause, f"Read {first['log']}. {retry}")
        unshown -= 1 + len(others)
    if unshown:
        yield HostProblem(host, f"{job['name']}: {unshown:,} more points failed.", "See the saved report.")


def _quoted(lines: list[str]) -> str:
    return "".join(f"\n    | {''.join(c for c in line if c.isprintable())}" for line in lines)
