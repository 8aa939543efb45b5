"""How far a job is, from its points' folders."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Mapping
from typing import Any

from . import redaction
from .folder import RunFolder
from .job import Job
from .point_folder import DONE, FAILED, INTERRUPTED, LOG, RUNNING, WAITING, PointFolder
from .points import Point, expand
from .submissions import ON_SLURM, Queue, every

MOST_FAILURES = 1000


class Progress:
    def __init__(self, folder: RunFolder) -> None:
        self._folder, self.job = folder, folder.stored_job()
        # A result stays done, so a wait looks at each only once.
        self._open = [point.name for point in expand(self.job)] if self.job else []

    def look(self, outages: dict[str, str]) -> dict[str, Any]:
        """`outages` is as for Queue."""
        if not self.job:
            return {"directory": str(self._folder.path), "staged": False, "active": False}
        # Before the points: one that ends between the two looks must not seem abandoned.
        job, queue = self.job, Queue(self._folder, outages)
        counts: Counter[str] = Counter()
        failures, still_open, queued = list[dict[str, Any]](), [], 0
        for name in self._open:
            point = self._folder.point(job, name)
            # In this order, or a point that starts between the two would be neither queued nor running.
            is_queued, state = queue.holds(point), point.state()
            if state == DONE:
                continue
            still_open.append(name)
            if (state == RUNNING and not point.start().host) or (state != RUNNING and is_queued):
                state, queued = WAITING, queued + 1
            counts[state] += 1
            if state in (FAILED, INTERRUPTED) and len(failures) < MOST_FAILURES:
                failures.append(_failure(job, point, state))
        self._open = still_open
        return {
            "directory": str(self._folder.path),
            "staged": True,
            "points": job.size,
            DONE: job.size - len(still_open),
            **{state: counts[state] for state in (FAILED, INTERRUPTED, RUNNING, WAITING)},
            "queued": queued,
            "active": bool(queued or counts[RUNNING]),
            "pending_reasons": sorted({task.waits_for for task in queue.tasks} - {""}),
            "stuck_reasons": sorted({task.waits_for for task in queue.tasks if task.is_stuck}),
            "outage": redaction.hide(job, queue.outage) if queued else "",
            "failures": failures,
            **self._last_words(still_open, queue),
        }

    def _last_words(self, still_open: list[str], queue: Queue) -> dict[str, Any]:
        """Whether the latest submission left points behind, and what its scheduler said."""
        for submission in list(every(self._folder))[-1:]:
            if not submission.has("cancelled") and not set(still_open).isdisjoint(submission.points()):
                if problem := submission.problem():
                    said = redaction.hide(submission.job, str(problem)).splitlines()
                else:
                    said = redaction.tail(submission.job, submission.log)
                if submission in queue.over and (endings := submission.endings()):
                    said.append(f"Slurm ended it as {', '.join(endings)}.")
                return {"was_submitted": True, "scheduler_said": said}
        return {"was_submitted": False, "scheduler_said": []}


def can_advance(state: Mapping[str, Any]) -> bool:
    """Whether a job in this state is worth waiting for."""
    return bool(state["active"] and (state["running"] or not state["stuck_reasons"]))


def watch(folders: list[RunFolder], seconds: float) -> list[dict[str, Any]]:
    """The jobs' states, once none can advance or time is up."""
    jobs, began = [Progress(folder) for folder in folders], time.monotonic()
    # Sites ask users not to call squeue in a tight loop.
    pause = max(1, seconds / 5) if any(one.job and one.job.scheduler in ON_SLURM for one in jobs) else 0.1
    while True:
        before, outages = time.monotonic(), dict[str, str]()
        found = [one.look(outages) for one in jobs]
        now = time.monotonic()
        if now - began >= seconds or not any(map(can_advance, found)):
            return found
        time.sleep(min(began + seconds - now, max(pause, 10 * (now - before))))


def _failure(job: Job, point: PointFolder, state: str) -> dict[str, Any]:
    record = point.record()
    staged = Point(point.name, record["values"]) if record else None
    return {
        "point": point.name,
        "state": state,
        "exit_code": point.exit_code(),
        "host": point.start().host,
        "log": str(point.path / LOG),
        "last_lines": redaction.tail(job, point.path / LOG, staged),
    }
