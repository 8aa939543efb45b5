"""One point's folder. Its state is in the names of marker files, so that a crash cannot half write it."""

from __future__ import annotations

import functools
import json
import os
import signal
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypedDict

from .._host.disk import flush
from .._host.host import read_text
from .._host.problem import Problem
from . import disk
from .locks import Locks

PREFIX = ".meshfleet"
RECORD, STARTED, EXIT = f"{PREFIX}-point.json", f"{PREFIX}-started", f"{PREFIX}-exit-"
# With a boot's id: the output may not be on the disk yet, so the exit marker holds only for that boot.
UNFLUSHED = f"{PREFIX}-unflushed-"
ATTEMPT, LOG = ".attempt-", "run.log"
RECORD_VERSION = 2
WAITING, RUNNING, INTERRUPTED, FAILED, DONE = "waiting", "running", "interrupted", "failed", "done"
# A command that was killed has not failed: the next submission runs it again.
KILLED = {128 + number for number in (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)}


class Record(TypedDict, total=False):
    """What a point was staged with."""

    version: int
    values: Mapping[str, str]
    fingerprint: str
    # The stored set of input files, and the checksums of the files that the command names.
    inputs: str
    named: dict[str, str]
    # The digest and the names of what staging wrote.
    stamp: str
    names: list[str]
    # For a result that was kept through a change: its earlier record, or "adopted".
    kept: Record | str


@dataclass(frozen=True)
class Start:
    submission: str = ""
    # Empty while a Ray task waits for a node.
    host: str = ""
    # Led by the process that waits for the command, and that ends it on a signal.
    process_group: str = ""
    # The earlier attempts that failed, and those whose node was lost.
    failures: int = 0
    losses: int = 0
    # The Ray task that has it. No two attempts have the same.
    task: str = ""


@dataclass(frozen=True)
class PointFolder:
    path: Path
    name: str
    locks: Locks

    def entries(self) -> list[str]:
        # Listing a folder also refreshes an NFS client's idea of what is not in it.
        try:
            return os.listdir(self.path)  # noqa: PTH208 (a third of the time)
        except FileNotFoundError:
            return []

    def exit_code(self) -> int | None:
        return _exit_code(self.entries())

    def state(self, *, locked_by_us: bool = False) -> str:
        entries = self.entries()
        code = _exit_code(entries)
        if code is None and STARTED in entries:
            if not locked_by_us and self.locks.is_held(self.name):
                return RUNNING
            # It may have ended between the two looks.
            code = self.exit_code()
            if code is None:
                return INTERRUPTED
        if code is None:
            return WAITING
        if code in KILLED:
            return INTERRUPTED
        return FAILED if code else DONE

    def record(self) -> Record:
        """Empty if staging did not reach its end."""
        try:
            record: Record = json.loads(disk.read(f"{self.path}/{RECORD}"))
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return {}
        if record["version"] > RECORD_VERSION:
            raise Problem(
                f"{self.path} has format version {record['version']}.", "Upgrade meshfleet.compute."
            )
        return record

    def start(self) -> Start:
        submission, host, group, *counts, task = [*read_text(self.path / STARTED).split("\n"), *[""] * 5][:6]
        failures, losses = (int(count) if count.isdigit() else 0 for count in counts)
        return Start(submission, host, group, failures, losses, task)

    def mark_started(self, start: Start) -> None:
        lines = "".join(f"{line}\n" for line in vars(start).values())
        disk.overwrite(f"{self.path}/{STARTED}", lines.encode())

    def mark_moved(self) -> None:
        """A pause has stopped it. Like one that never left the queue, it has used none of its attempts."""
        self.mark_started(replace(self.start(), host="", process_group=""))

    def contents(self) -> list[str]:
        """The entries that are neither our records nor earlier attempts."""
        return [name for name in self.entries() if not name.startswith((PREFIX, ATTEMPT))]

    def mark_ended(self, code: int) -> None:
        """Only once the output is on the disk: after a power cut, the marker must not stand alone."""
        disk.flush_trees(self.path / name for name in self.contents())
        self.write_exit_marker(code)
        flush(self.path)

    def write_exit_marker(self, code: int) -> None:
        disk.overwrite(f"{self.path}/{EXIT}{code}", b"")

    def mark_ended_for_this_boot(self, code: int) -> None:
        """Without a wait for the disk. The file system must write a folder's changes in their order."""
        os.link(f"{self.path}/{STARTED}", f"{self.path}/{unflushed_marker()}")
        self.write_exit_marker(code)

    def end_markers(self) -> list[str]:
        """In the order in which to remove them."""
        return sorted(name for name in self.entries() if name.startswith((EXIT, UNFLUSHED)))

    def unmark_ended(self) -> None:
        for name in self.end_markers():
            (self.path / name).unlink(missing_ok=True)

    def move_aside(self, paths: Collection[str]) -> None:
        aside = self.new_attempt() if paths else self.path
        for path in paths:
            (aside / path).parent.mkdir(parents=True, exist_ok=True)
            (self.path / path).rename(aside / path)

    def new_attempt(self) -> Path:
        path = disk.unused(self.path, ATTEMPT)
        path.mkdir()
        return path


@functools.cache
def unflushed_marker() -> str:
    return UNFLUSHED + read_text(Path("/proc/sys/kernel/random/boot_id"))


def _exit_code(entries: list[str]) -> int | None:
    code = None
    for name in entries:
        if name.startswith(EXIT):
            code = int(name[len(EXIT) :])
        elif name.startswith(UNFLUSHED) and name != unflushed_marker():
            return None
    return code
