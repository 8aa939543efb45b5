"""The state of each point of a large job, without a look at each point's folder.

A summary is one look at them all, with the journal (journal.py) of what has changed since. It is only a
cache. It is made anew when the job is staged, when anything is added to or removed from the points' parent
folder, after a reboot, and when it or its journal is missing or damaged.
"""

from __future__ import annotations

import contextlib
import json
import os
import secrets
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._host.problem import Problem
from . import disk, journal
from . import folder as files
from .folder import RunFolder
from .job import Job
from .locks import offset_of
from .point_folder import DONE, WAITING, PointFolder, Start, unflushed_marker
from .points import expand

# A smaller job is as quickly looked at.
FEWEST_POINTS = 30
# The entry of a point whose folder must be looked at.
OPEN = ""
# More of those, besides the running ones, are worth a new summary.
MOST_OPEN = 500
# A report that finds more in the journal stores the summary again.
MOST_REPLAYED_BYTES = 200_000
LOCK = "the summary"
# Names, by their entry.
Entries = dict[str, list[str]]


@dataclass(frozen=True)
class Remembered(PointFolder):
    """A point at rest, as its entry has it."""

    entry: str

    def state(self, *, locked_by_us: bool = False) -> str:
        return self.entry.partition(",")[0]

    def exit_code(self) -> int | None:
        code = self._fields[1]
        return int(code) if code else None

    def start(self) -> Start:
        submission, host, failures, losses = self._fields[2:]
        return Start(submission, host, failures=int(failures or 0), losses=int(losses or 0))

    @property
    def _fields(self) -> list[str]:
        return [*("done,0" if self.entry == DONE else self.entry).split(","), *[""] * 5][:6]


def note_end(point: PointFolder, code: int | None) -> None:
    """For a driver, before it lets go of the point's lock. It spares the next report a look."""
    if code is not None and point.locks.journal:
        journal.note(point.locks.journal, point.name, _entry(point) if code else DONE)


def entries(folder: RunFolder, job: Job, *, recount: bool = False) -> Entries:
    if job.size >= FEWEST_POINTS:
        # The folder may be read-only, or its disk full.
        with contextlib.suppress(OSError, Problem):
            if found := (None if recount else _read(folder, job)) or _renew(folder, job):
                return found
    return {OPEN: [point.name for point in expand(job)]}


def refresh(folder: RunFolder) -> None:
    """After work that outdates the summary, so that the user's next report need not wait for a new one."""
    if (job := folder.stored_job()) and job.size >= FEWEST_POINTS:
        entries(folder, job)


def _entry(point: PointFolder) -> str:
    state = point.state(locked_by_us=True)
    if state in (DONE, WAITING):
        return state
    start, code = point.start(), point.exit_code()
    # Not which host, so that the points which ended alike share an entry.
    fields = [state, "" if code is None else code, start.submission, "some" if start.host else ""]
    return ",".join(map(str, [*fields, start.failures, start.losses]))


def _read(folder: RunFolder, job: Job) -> Entries | None:
    try:
        stored = files.load(_file(folder))
        if stored.get("key") != _key(folder, job):
            return None
        found = _caught_up(folder, stored)
    except (FileNotFoundError, ValueError, Problem):
        return None
    unknown = len(found.get(OPEN, ())) if found else 0
    return None if unknown > MOST_OPEN and unknown - len(folder.locks.held()) > MOST_OPEN else found


def _caught_up(folder: RunFolder, stored: dict[str, Any]) -> Entries | None:
    """The stored entries, with what the journal has after them. None if that is another summary's."""
    with folder.journal.open("rb") as file:
        if file.readline().decode().strip() != stored["journal"]:
            return None
        file.seek(stored["offset"])
        added = file.read()
    # Its last line may be half written.
    added = added[: added.rfind(b"\n") + 1]
    if b"\0" in added:
        return None
    found: Entries = _replay(stored["entries"], added.decode().splitlines()) if added else stored["entries"]
    if len(added) > MOST_REPLAYED_BYTES:
        with contextlib.suppress(OSError, Problem), folder.locks.holding(LOCK) as lock:
            if lock:
                _store(folder, {**stored, "offset": stored["offset"] + len(added), "entries": found})
    return found


def _replay(before: Entries, lines: list[str]) -> Entries:
    latest = {}
    for line in lines:
        name, _, entry = line.partition(" ")
        latest[name] = entry
    after: Entries = {}
    for earlier, names in before.items():
        for name in names:
            entry = latest.get(name, earlier)
            if entry in after:
                after[entry].append(name)
            else:
                after[entry] = [name]
    return after


def _renew(folder: RunFolder, job: Job) -> Entries | None:
    """None if no summary can be kept now."""
    with folder.locks.holding(LOCK) as lock:
        if not lock or _may_run_unnoted(folder):
            return None
        key, token = _key(folder, job), secrets.token_hex(8)
        folder.journal.parent.mkdir(exist_ok=True)
        # First the journal, then the locks, then the points: a change is then in one of the three.
        files.replace(folder.journal, f"{token}\n".encode())
        if folder.stored_job() != job or not _wait_for_the_clock(folder, job):
            return None
        held = folder.locks.held()
        found: Entries = {}
        for point in expand(job):
            is_held = held and offset_of(point.name) in held
            found.setdefault(OPEN if is_held else _entry(folder.point(job, point.name)), []).append(
                point.name
            )
        stored = {"journal": token, "offset": len(token) + 1, "key": key, "entries": found}
        _store(folder, stored)
    return _caught_up(folder, stored)


def _store(folder: RunFolder, stored: dict[str, Any]) -> None:
    files.replace(_file(folder), files.dump_compactly(stored))


def _may_run_unnoted(folder: RunFolder) -> bool:
    """Drivers of version 1 keep no journal. One may still be at work after its folder was staged anew."""
    running = (
        file
        for file in folder.submissions.glob("*/submission.json")
        if folder.locks.is_held(file.parent.name)
    )
    return any(json.loads(file.read_bytes())["version"] == 1 for file in (folder.job_file, *running))


def _key(folder: RunFolder, job: Job) -> list[object]:
    found = [_status(path) for path in (folder.job_file, folder.points(job))]
    boot = unflushed_marker() if disk.is_local(folder.path) else ""
    return [boot, *(number for status in found for number in (status.st_ino, status.st_ctime_ns))]


def _wait_for_the_clock(folder: RunFolder, job: Job) -> bool:
    """A second change within one tick of the file system's clock would leave the key as it is."""
    changed, deadline = _status(folder.points(job)).st_ctime_ns, time.monotonic() + 2
    while folder.journal.stat().st_ctime_ns == changed:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.005)
        os.utime(folder.journal)
    return True


def _status(path: Path) -> os.stat_result:
    # Opening it makes an NFS client ask its server.
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.fstat(descriptor)
    finally:
        os.close(descriptor)


def _file(folder: RunFolder) -> Path:
    return folder.journal.with_name("points.json")
