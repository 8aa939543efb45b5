"""A job's points by their state at one moment, and its progress from that."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterator

from .._host.problem import Problem
from . import redaction, time_left, waiting
from .cancellations import CANCELLED
from .contract import Failure, Progress
from .folder import RunFolder
from .job import Job
from .point_folder import DONE, FAILED, INTERRUPTED, LOG, RUNNING, WAITING, PointFolder
from .points import Point
from .submissions import Queue, Submission, every
from .summary import OPEN, Entries, Remembered

# A waiting point that a scheduler holds.
QUEUED = "queued"


class Census:
    def __init__(
        self, folder: RunFolder, job: Job, queue: Queue, entries: Entries, *, is_waiting: bool
    ) -> None:
        """`is_waiting` for the jobs upstream, then `queue`, then `entries` must be found in that order.

        Otherwise a point that ends between two of the looks would seem abandoned.
        """
        self.folder, self.job, self.queue, self._is_waiting = folder, job, queue, is_waiting
        self.names: dict[str, list[str]] = defaultdict(list)
        for point, names in self._groups(entries):
            self.names[self._state(point)] += names

    def progress(self, most_failures: int = 0) -> Progress:
        job, queue, counts = self.job, self.queue, {state: len(names) for state, names in self.names.items()}
        queued, last = counts.get(QUEUED, 0), self._latest_unfinished()
        obstacle = self._obstacle() if job.upstream and not self._is_waiting else None
        is_cancelled = (queue.cancelled.is_whole or bool(last and last.is_cancelled())) and not obstacle
        reasons = {*(task.waits_for for task in queue.tasks), *(one.why_it_waits() for one in queue.alive)}
        ended = (
            (state, name) for state in (FAILED, INTERRUPTED) for name in self.names[state][:most_failures]
        )
        return Progress(
            directory=str(self.folder.path),
            staged=True,
            points=job.size,
            done=job.size - len(self.unfinished),
            failed=counts.get(FAILED, 0),
            interrupted=counts.get(INTERRUPTED, 0),
            running=counts.get(RUNNING, 0),
            waiting=counts.get(WAITING, 0) + queued,
            queued=queued,
            pending_reasons=sorted(reasons - {""}),
            stuck_reasons=sorted({task.waits_for for task in queue.tasks if task.is_stuck}),
            outage=redaction.hide(job, queue.outage) if queued else "",
            failures=[self._failure(name, state) for state, name in ended],
            was_submitted=bool(last and not last.is_cancelled()),
            scheduler_said=self._scheduler_said(last) if last and not last.is_cancelled() else [],
            has_driver=queue.has_driver,
            waits_for=sorted(job.upstream) if self._is_waiting else [],
            obstacle=obstacle,
            is_cancelled=is_cancelled,
            cancelled=counts.get(CANCELLED, 0),
            seconds_left=self._seconds_left(),
        )

    @functools.cached_property
    def unfinished(self) -> list[str]:
        return [name for state, names in self.names.items() if state != DONE for name in names]

    def _groups(self, entries: Entries) -> Iterator[tuple[PointFolder, list[str]]]:
        """Each with one point that stands for all."""
        for entry, names in entries.items():
            if entry == OPEN:
                yield from ((self._point(name), [name]) for name in names)
                continue
            for alike in [names] if entry == DONE else self.queue.alike(names):
                point = self._point(alike[0])
                yield Remembered(point.path, point.name, point.locks, entry), alike

    def _state(self, point: PointFolder) -> str:
        # In this order, or a point that starts between the two would be neither queued nor running.
        is_queued, state = self.queue.holds(point), point.state()
        if state == RUNNING:
            return RUNNING if point.start().host else QUEUED
        if state in (WAITING, INTERRUPTED) and point.name in self.queue.cancelled.points:
            return CANCELLED
        return QUEUED if is_queued and state != DONE else state

    def _point(self, name: str) -> PointFolder:
        return self.folder.point(self.job, name)

    def _seconds_left(self) -> int | None:
        running, queued = self.names[RUNNING], self.names[QUEUED]
        # Between two quick points none runs.
        if not running and not (queued and self.queue.has_driver):
            return None
        pending = {*running, *queued}
        ended = [name for name in self.queue.submitted() if name not in pending]
        return time_left.estimate(ended, running, len(queued), self._point)

    def _obstacle(self) -> Problem | None:
        found = waiting.obstacle(self.folder)
        return Problem(redaction.hide(self.job, found.cause), found.remedy) if found else None

    def _latest_unfinished(self) -> Submission | None:
        """The latest submission, if it has points that are not done."""
        for submission in list(every(self.folder))[-1:] if self.unfinished else ():
            if not set(self.unfinished).isdisjoint(reversed(submission.points())):
                return submission
        return None

    def _failure(self, name: str, state: str) -> Failure:
        point = self._point(name)
        record, log = point.record(), point.path / LOG
        last_lines = redaction.tail(self.job, log, Point(name, record["values"]) if record else None)
        return Failure(name, state, point.exit_code(), point.start().host, str(log), last_lines)

    def _scheduler_said(self, submission: Submission) -> list[str]:
        if problem := submission.problem():
            said = redaction.hide(submission.job, str(problem)).splitlines()
        else:
            said = redaction.tail(submission.job, submission.log)
        if endings := self.queue.endings(submission):
            said.append(f"Slurm ended it as {', '.join(endings)}.")
        return said
