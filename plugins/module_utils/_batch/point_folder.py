"""One point's folder. Its state is in the names of marker files, so that a crash cannot half write it."""

from __future__ import annotations

import itertools
import json
import os
import signal
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._host.host import read_text
from .._host.problem import Problem
from .locks import Locks

PREFIX = ".meshfleet"
RECORD, STARTED, EXIT = f"{PREFIX}-point.json", f"{PREFIX}-started", f"{PREFIX}-exit-"
ATTEMPT, LOG = ".attempt-", "run.log"
RECORD_VERSION = 1
WAITING, RUNNING, INTERRUPTED, FAILED, DONE = "waiting", "running", "interrupted", "failed", "done"
# A command that was killed has not failed: the next submission runs it again.
KILLED = {128 + number for number in (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)}


@dataclass(frozen=True)
class Start:
    submission: str = ""
    # Empty while a Ray task waits for a node.
    host: str = ""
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
        return INTERRUPTED if code in KILLED else FAILED if code else DONE

    def record(self) -> dict[str, Any]:
        """What it was staged with. Empty if staging did not reach its end."""
        try:
            record = dict(json.loads((self.path / RECORD).read_bytes()))
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return {}
        if record["version"] != RECORD_VERSION:
            raise Problem(
                f"{self.path} has format version {record['version']}.", "Upgrade meshfleet.compute."
            )
        return record

    def start(self) -> Start:
        return Start(*read_text(self.path / STARTED).split("\n")[:3])

    def mark_started(self, submission: str, host: str = "") -> None:
        (self.path / STARTED).write_text(f"{submission}\n{host}\n", encoding="utf-8")

    def mark_ended(self, code: int) -> None:
        """Only once the output is on the disk: after a power cut, the marker must not stand alone."""
        for path in self.path.rglob("*"):
            if path.is_file() and not path.is_symlink():
                _flush(path)
        (self.path / f"{EXIT}{code}").touch()
        _flush(self.path)

    def set_aside(self, keep: Collection[str]) -> None:
        """Move what a run left into a folder of its own, and make the point wait again."""
        self.move_output_aside(keep)
        (self.path / STARTED).unlink(missing_ok=True)

    def move_output_aside(self, keep: Collection[str]) -> None:
        entries = self.entries()
        ended = [name for name in entries if name.startswith(EXIT)]
        left = [name for name in entries if name not in keep and not name.startswith((PREFIX, ATTEMPT))]
        if left:
            aside = self.new_attempt()
            # The exit marker goes first, so that a result that is half moved is not done.
            for name in (*ended, *left):
                (self.path / name).rename(aside / name)
        for name in ended:
            (self.path / name).unlink(missing_ok=True)

    def new_attempt(self) -> Path:
        taken = set(self.entries())
        path = self.path / next(name for n in itertools.count(1) if (name := f"{ATTEMPT}{n}") not in taken)
        path.mkdir()
        return path


def last_lines(log: Path, count: int = 5) -> list[str]:
    try:
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - 2000))
            return file.read(2000).decode(errors="replace").strip().splitlines()[-count:]
    except OSError:
        return []


def _exit_code(entries: list[str]) -> int | None:
    return next((int(name[len(EXIT) :]) for name in entries if name.startswith(EXIT)), None)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
