"""A driver's end of one task: its points, and what comes back for them."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

from ... import archives, disk
from ...locks import Lock
from ...point_folder import LOG, Start
from ...workspace import Workspace
from . import spool
from .events import Chunk, Ended, Logged, Running


@dataclass
class Attempt:
    work: Workspace
    lock: Lock
    start: Start
    # Its generated files, unless an earlier driver sent it.
    generated: dict[str, str] | None = None
    # Whether the point has been staged or run anew since, so that this is only an earlier one.
    is_stale: bool = False
    has_logged: bool = False
    is_evicted: bool = False


@dataclass
class Task:
    key: str
    # Those that have yet to end, by name.
    attempts: dict[str, Attempt]
    sent_at: float
    # Empty while it waits in Ray's queue.
    host: str = ""
    node_id: str = ""
    # When to take it back, if it still waits then.
    withdraw_at: float = math.inf
    # The points whose output has been stored.
    stored: list[str] = field(default_factory=list)
    # The call that stops its cancelled points.
    stopping: Any = None
    _archive: IO[bytes] | None = None

    def note_running(self, event: Running) -> None:
        self.host, self.node_id = event.host, event.node_id
        self._mark_started(self.attempts[event.name])

    def add_to_log(self, event: Logged) -> None:
        attempt = self.attempts[event.name]
        if not attempt.is_stale:
            # A stream begins with the log's first byte, whatever an earlier driver has had.
            with (attempt.work.point.path / LOG).open("ab" if attempt.has_logged else "wb") as log:
                log.write(event.text)
            attempt.has_logged = True

    def add_to_archive(self, event: Chunk, scratch: Path) -> None:
        self._archive = self._archive or spool.buffer(scratch)
        self._archive.write(event.content)

    def store(self, event: Ended) -> Attempt:
        """The folder becomes what the node's was, as if the point had run here. It is not marked as ended."""
        attempt = self.attempts.pop(event.name)
        point = attempt.work.point
        if attempt.is_stale:
            self._unpack(event, point.new_attempt())
        else:
            self._mark_started(attempt)
            work = _clear(attempt, event.kept)
            self._unpack(event, point.path)
            if event.unchanged:
                work.tree.link(event.unchanged)
            if attempt.is_evicted and event.code is None:
                point.mark_moved()
                attempt.start = point.start()
        self.stored.append(event.name)
        return attempt

    def close(self) -> None:
        if self._archive:
            self._archive.close()
            self._archive = None

    def _mark_started(self, attempt: Attempt) -> None:
        if not attempt.is_stale and attempt.start.host != self.host:
            attempt.start = replace(attempt.start, host=self.host)
            attempt.work.point.mark_started(attempt.start)

    def _unpack(self, event: Ended, folder: Path) -> None:
        if event.files is not None:
            archives.write_files(event.files, folder)
        elif self._archive:
            archives.unpack(self._archive, folder)
        self.close()


def _clear(attempt: Attempt, kept: list[str]) -> Workspace:
    """Leave only what is kept. Return the workspace with the inputs that the point ran on."""
    work, generated = attempt.work, attempt.generated
    if generated is None:
        record = work.point.record()
        work = work.as_recorded(record)
        generated = work.read(record.get("names", ()))
    if not work.is_as_staged(generated, but=[LOG]):
        # An earlier driver died while it stored this, or the user has put something here.
        work.set_aside()
        work.fill_in(generated)
    for name in work.contents():
        if name not in kept:
            disk.remove(work.point.path / name)
    return work
