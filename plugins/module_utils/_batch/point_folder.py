"""One point's folder. Its state is in the names of marker files, so that a crash cannot half write it."""

from __future__ import annotations

import json
import os
import signal
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from .._host.disk import flush
from .._host.host import read_text
from .._host.problem import Problem
from . import disk
from .locks import Locks

PREFIX = ".meshfleet"
RECORD, STARTED, EXIT = f"{PREFIX}-point.json", f"{PREFIX}-started", f"{PREFIX}-exit-"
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
            record: Record = json.loads((self.path / RECORD).read_bytes())
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return {}
        if record["version"] > RECORD_VERSION:
            raise Problem(
                f"{self.path} has format version {record['version']}.", "Upgrade meshfleet.compute."
            )
        return record

    def start(self) -> Start:
        return Start(*read_text(self.path / STARTED).split("\n")[:3])

    def mark_started(self, submission: str, host: str = "", process_group: int | str = "") -> None:
        (self.path / STARTED).write_text(f"{submission}\n{host}\n{process_group}\n", encoding="utf-8")

    def contents(self) -> list[str]:
        """The entries that are neither our records nor earlier attempts."""
        return [name for name in self.entries() if not name.startswith((PREFIX, ATTEMPT))]

    def mark_ended(self, code: int) -> None:
        """Only once the output is on the disk: after a power cut, the marker must not stand alone."""
        disk.flush_trees(self.path / name for name in self.contents())
        (self.path / f"{EXIT}{code}").touch()
        flush(self.path)

    def unmark_ended(self) -> None:
        for name in self.entries():
            if name.startswith(EXIT):
                (self.path / name).unlink()

    def move_aside(self, paths: Collection[str]) -> None:
        aside = self.new_attempt() if paths else self.path
        for path in paths:
            (aside / path).parent.mkdir(parents=True, exist_ok=True)
            (self.path / path).rename(aside / path)

    def new_attempt(self) -> Path:
        path = disk.unused(self.path, ATTEMPT)
        path.mkdir()
        return path


def _exit_code(entries: list[str]) -> int | None:
    return next((int(name[len(EXIT) :]) for name in entries if name.startswith(EXIT)), None)
