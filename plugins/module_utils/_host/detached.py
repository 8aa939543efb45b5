"""What keeps a service running without root: a detached process, in place of a systemd unit."""

from __future__ import annotations

import os
import shlex
import signal
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import processes
from .changes import Changes
from .host import read_text, wait_for


@dataclass(frozen=True)
class Detached:
    name: str
    # Its log and its process id are in this path with .log and .pid.
    stem: Path
    # It prepares a start, and returns the command.
    prepare: Callable[[Changes], list[str]]
    stop_seconds: float
    # What goes with the service.
    scratch: Path | None = None

    @property
    def log_hint(self) -> str:
        return shlex.join(["less", str(self.stem.with_suffix(".log"))])

    def is_active(self) -> bool:
        return self._pid() is not None

    def ensure_running(self, changes: Changes) -> None:
        if self.is_active() or not changes.note(self.name, "stopped", "started"):
            return
        command = self.prepare(changes)
        with self.stem.with_suffix(".log").open("w") as log:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        self.stem.with_suffix(".pid").write_text(processes.identity(process.pid))

    def ensure_stopped(self, changes: Changes) -> None:
        pid = self._pid()
        if pid is None or not changes.note(self.name, "started", "stopped"):
            return
        os.kill(pid, signal.SIGTERM)
        wait_for(lambda: not self.is_active(), self.stop_seconds)
        # Only the session that we began: the user may run the same programs.
        processes.end_session(pid)

    def remove(self, changes: Changes) -> None:
        self.ensure_stopped(changes)
        if self.scratch:
            changes.remove(self.scratch)

    def _pid(self) -> int | None:
        recorded = read_text(self.stem.with_suffix(".pid"))
        pid = int(recorded.split()[0]) if recorded else None
        return pid if pid and processes.identity(pid) == recorded else None
