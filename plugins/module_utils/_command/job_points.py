"""The points in `meshfleet jobs JOB`."""

from __future__ import annotations

import contextlib
import shlex
import time
from collections.abc import Iterator, Mapping
from typing import Any

from .._batch.cancellations import CANCELLED
from .._batch.census import QUEUED, Census
from .._batch.contract import Progress
from .._batch.point_folder import DONE, EXIT, FAILED, INTERRUPTED, RUNNING, STARTED, WAITING, PointFolder
from .._host.text import duration, table

# In the order in which they are shown.
STATES = (RUNNING, FAILED, INTERRUPTED, CANCELLED, WAITING, DONE)
# A job with more points shows only a few in each state.
MOST_POINTS, FEW = 50, 10


def collect(census: Census, progress: Progress, only: str | None, *, every: bool) -> dict[str, Any]:
    most = None if every or progress.points <= MOST_POINTS else MOST_POINTS if only else FEW
    queued, in_slurm = set(census.names[QUEUED]), census.queue.reasons()
    points, omitted = [], {}
    for state in [only] if only else STATES:
        names = census.names[QUEUED] + census.names[WAITING] if state == WAITING else census.names[state]
        for name in names[:most]:
            if state == WAITING:
                reason = in_slurm.get(name) or _why_it_waits(progress, is_queued=name in queued)
                details = {"host": None, "seconds": None, "exit_code": None, "reason": reason}
            elif state == CANCELLED:
                details = {"host": None, "seconds": None, "exit_code": None, "reason": ""}
            else:
                details = _attempt(census.folder.point(census.job, name), state)
            points.append({"name": name, "state": state, **details})
        if most and len(names) > most:
            omitted[state] = len(names) - most
    return {"points": points, "omitted": omitted}


def show(data: Mapping[str, Any]) -> Iterator[str]:
    points = data["points"]
    if not points:
        yield f"No point is {data['only']}."
        return
    rows = (
        [one["name"], one["state"], one["host"], _time(one["seconds"]), one["reason"] or " "]
        for one in points
    )
    yield from table(["POINT", "STATE", "HOST", "TIME", "WHY"], rows)
    if omitted := ", ".join(f"{count:,} {state}" for state, count in data["omitted"].items()):
        ways = "--all shows them" if data["only"] else "--state STATE shows more of one kind, and --all all"
        yield f"Not shown: {omitted}. {ways}."
    if failed := next((one["name"] for one in points if one["state"] == FAILED), None):
        name = shlex.quote(data["named"])
        yield f"`meshfleet logs {name} {failed}` shows why, and `meshfleet retry {name}` tries again."


def _time(seconds: float | None) -> str | None:
    return None if seconds is None else duration(seconds)


def _why_it_waits(progress: Progress, *, is_queued: bool) -> str:
    if progress.waits_for:
        return f"needs {', '.join(progress.waits_for)}"
    if is_queued and progress.outage:
        return "Slurm does not answer"
    if is_queued:
        return ", ".join(progress.pending_reasons) or "queued for a free slot"
    if progress.is_cancelled:
        return "cancelled"
    if progress.obstacle:
        return "held back"
    return "never started" if progress.was_submitted else "not submitted"


def _attempt(point: PointFolder, state: str) -> dict[str, Any]:
    start, code, seconds = point.start(), point.exit_code(), None
    with contextlib.suppress(OSError):
        end = time.time() if state == RUNNING else (point.path / f"{EXIT}{code}").stat().st_mtime
        seconds = round(max(0, end - (point.path / STARTED).stat().st_mtime), 1)
    reasons = [f"attempt {start.failures + 1}"] if start.failures else []
    if state == FAILED:
        reasons.insert(0, f"exit code {code}")
    elif state == INTERRUPTED:
        reasons.insert(0, f"killed by signal {code - 128}" if code else "stopped before its end")
    return {"host": start.host or None, "seconds": seconds, "exit_code": code, "reason": ", ".join(reasons)}
