"""How far a job is, from its points' folders."""

from __future__ import annotations

import time
from collections import Counter

from .._host.problem import Problem
from . import redaction, waiting
from .contract import Failure, Progress
from .folder import RunFolder
from .job import ON_SLURM, Job
from .point_folder import DONE, FAILED, INTERRUPTED, LOG, RUNNING, WAITING, PointFolder
from .points import Point, expand
from .submissions import Queue, Submission, every

MOST_FAILURES = 1000


class Watcher:
    def __init__(self, folder: RunFolder) -> None:
        self.folder, self.job = folder, folder.stored_job()
        # A result stays done, so a wait looks at each only once.
        self._open = [point.name for point in expand(self.job)] if self.job else []

    def look(self, outages: dict[str, str]) -> Progress:
        """`outages` is as for Queue."""
        if not self.job:
            return Progress(str(self.folder.path))
        # Before the points: one that ends between the two looks must not seem abandoned.
        job, is_waiting = self.job, bool(self.job.upstream) and waiting.is_waiting(self.folder)
        queue = Queue(self.folder, outages)
        counts: Counter[str] = Counter()
        failures, still_open, queued = list[Failure](), [], 0
        for name in self._open:
            point = self.folder.point(job, name)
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
        # While it waits for other jobs, its results may yet be set aside.
        if not is_waiting:
            self._open = still_open
        last = self._unfinished_submission(still_open)
        reasons = {*(task.waits_for for task in queue.tasks), *(one.why_it_waits() for one in queue.alive)}
        return Progress(
            directory=str(self.folder.path),
            staged=True,
            points=job.size,
            done=job.size - len(still_open),
            failed=counts[FAILED],
            interrupted=counts[INTERRUPTED],
            running=counts[RUNNING],
            waiting=counts[WAITING],
            queued=queued,
            pending_reasons=sorted(reasons - {""}),
            stuck_reasons=sorted({task.waits_for for task in queue.tasks if task.is_stuck}),
            outage=redaction.hide(job, queue.outage) if queued else "",
            failures=failures,
            was_submitted=last is not None,
            scheduler_said=_scheduler_said(last, queue) if last else [],
            has_driver=queue.has_driver,
            waits_for=sorted(job.upstream) if is_waiting else [],
            obstacle=self._obstacle(job) if job.upstream and not is_waiting else None,
        )

    def _obstacle(self, job: Job) -> Problem | None:
        found = waiting.obstacle(self.folder)
        return Problem(redaction.hide(job, found.cause), found.remedy) if found else None

    def _unfinished_submission(self, names: list[str]) -> Submission | None:
        """The latest submission, if it has points that are not done and was not cancelled."""
        for submission in list(every(self.folder))[-1:]:
            if not submission.is_cancelled() and not set(names).isdisjoint(submission.points()):
                return submission
        return None


def watch(folders: list[RunFolder], seconds: float) -> list[Progress]:
    """The jobs' states, once none can advance or time is up."""
    jobs, began = [Watcher(folder) for folder in folders], time.monotonic()
    # Sites ask users not to call squeue in a tight loop.
    pause = max(1, seconds / 5) if any(one.job and one.job.scheduler in ON_SLURM for one in jobs) else 0.1
    while True:
        before, outages = time.monotonic(), dict[str, str]()
        found = [one.look(outages) for one in jobs]
        now = time.monotonic()
        if now - began >= seconds or not any(one.can_advance for one in found):
            return found
        time.sleep(min(began + seconds - now, max(pause, 10 * (now - before))))


def _failure(job: Job, point: PointFolder, state: str) -> Failure:
    record = point.record()
    staged = Point(point.name, record["values"]) if record else None
    log = point.path / LOG
    last_lines = redaction.tail(job, log, staged)
    return Failure(point.name, state, point.exit_code(), point.start().host, str(log), last_lines)


def _scheduler_said(submission: Submission, queue: Queue) -> list[str]:
    if problem := submission.problem():
        said = redaction.hide(submission.job, str(problem)).splitlines()
    else:
        said = redaction.tail(submission.job, submission.log)
    if submission in queue.over and (endings := submission.endings()):
        said.append(f"Slurm ended it as {', '.join(endings)}.")
    return said
