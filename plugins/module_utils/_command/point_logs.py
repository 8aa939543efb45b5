"""Showing and following the logs of a job's points. Wherever one runs, its log is in its run folder."""

from __future__ import annotations

import time
from dataclasses import dataclass

from .._batch import redaction, states
from .._batch.cancellations import CANCELLED
from .._batch.census import QUEUED, Census
from .._batch.folder import RunFolder
from .._batch.glance import Listings, glance
from .._batch.job import ON_SLURM, Job
from .._batch.point_folder import DONE, FAILED, INTERRUPTED, RUNNING, PointFolder
from .._batch.point_log import PointLog
from .._batch.points import Point
from .._batch.submissions import Submission
from .log_printer import LogPrinter, note

PAUSE = 0.2
# Sites ask users not to call squeue in a tight loop.
LONGEST_PAUSE, LONGEST_PAUSE_ON_SLURM = 0.5, 15.0
# Of each log, when there are several.
FEW_LINES = 10


@dataclass(frozen=True)
class Viewer:
    folder: RunFolder
    job: Job
    last_lines: int | None
    is_raw: bool

    def look(self) -> Census:
        return glance(self.folder, self.folder.staged_job(), Listings())

    def secrets(self, point: PointFolder | None = None) -> dict[str, str]:
        if self.is_raw:
            return {}
        found = redaction.secrets(self.job, None)
        if point and (record := point.record()):
            # Its result may have been kept through a change of `env`.
            submission = Submission(self.folder, point.start().submission)
            earlier = [submission.job] if submission.has("submission.json") else []
            for job in (self.job, *earlier):
                found |= redaction.secrets(job, Point(point.name, record["values"]))
        return found


class Shown:
    """One point's log, on its way to the terminal."""

    def __init__(self, viewer: Viewer, name: str, last_lines: int | None, *, has_prefix: bool) -> None:
        self.point = viewer.folder.point(viewer.job, name)
        self._log = PointLog(self.point, last_lines)
        self._printer = LogPrinter(viewer.secrets(self.point), f"{name} | " if has_prefix else "")

    def catch_up(self) -> None:
        for piece in self._log.news():
            if piece is None:
                self._printer.end_line()
                note(f"{self.point.name} starts again.")
            else:
                self._printer.write(piece)

    def finish(self) -> None:
        self.catch_up()
        self._printer.end_line()


class Pace:
    """When to ask the scheduler again."""

    def __init__(self, job: Job) -> None:
        self._longest = LONGEST_PAUSE_ON_SLURM if job.scheduler in ON_SLURM else LONGEST_PAUSE
        self._pause, self.due = PAUSE, 0.0

    def look(self, viewer: Viewer) -> Census:
        before, census = time.monotonic(), viewer.look()
        self._pause = min(self._longest, 1.5 * self._pause)
        self.due = time.monotonic() + max(self._pause, 3 * (time.monotonic() - before))
        return census

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self.due


def show_one(viewer: Viewer, name: str, *, follow: bool) -> Census:
    """Return how the job stands at the end."""
    shown = Shown(viewer, name, viewer.last_lines, has_prefix=False)
    pace, told = Pace(viewer.job), ""
    while True:
        shown.catch_up()
        if follow and shown.point.state() == RUNNING and shown.point.start().host:
            pace.due = 0
        elif pace.is_due:
            census = pace.look(viewer)
            progress = census.progress()
            is_due = name in census.names[QUEUED] or name in census.names[RUNNING]
            if not follow or not (is_due or (progress.waits_for and name not in census.names[CANCELLED])):
                shown.finish()
                return census
            if name not in census.names[RUNNING] and not shown.point.start().host:
                reason = f"{name} has yet to start. {states.reason(progress)}".strip()
                if reason != told:
                    note(told := reason)
        time.sleep(PAUSE)


def follow_all(viewer: Viewer) -> Census:
    """Each point that runs, until the job is at rest."""
    pace, told = Pace(viewer.job), ""
    census = pace.look(viewer)
    few = FEW_LINES if viewer.last_lines is None else viewer.last_lines
    logs = {name: Shown(viewer, name, few, has_prefix=True) for name in census.names[RUNNING]}
    pending = _pending(census)
    while True:
        progress, before, pending = census.progress(), pending, _pending(census)
        # A quick point may have come and gone between two looks.
        for name in [*sorted(before - pending), *census.names[RUNNING]]:
            if name not in logs:
                logs[name] = Shown(viewer, name, None, has_prefix=True)
            if name not in pending:
                logs.pop(name).finish()
                if name not in census.names[DONE] and not progress.obstacle and not progress.is_cancelled:
                    note(describe(census, name))
        if not progress.active:
            return census
        if not progress.running and (reason := states.reason(progress)) not in ("", told):
            note(told := reason)
        while not pace.is_due:
            for shown in logs.values():
                shown.catch_up()
            time.sleep(PAUSE)
        census = pace.look(viewer)


def describe(census: Census, name: str) -> str:
    point = census.folder.point(census.job, name)
    host = f" on {point.start().host}" if point.start().host else ""
    texts = {
        DONE: "is done",
        RUNNING: f"is running{host}. -f follows its log",
        FAILED: f"failed with exit code {point.exit_code()}{host}",
        INTERRUPTED: "was stopped before its end",
        CANCELLED: "was cancelled",
        QUEUED: "is queued. -f waits for it",
    }
    text = next((text for state, text in texts.items() if name in census.names[state]), "has not started")
    return f"{name} {text}."


def _pending(census: Census) -> set[str]:
    if census.progress().waits_for:
        return set(census.unfinished)
    return {*census.names[QUEUED], *census.names[RUNNING]}
