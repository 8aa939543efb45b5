"""What keeps an embedded node running: a detached process, in place of a systemd unit."""

from __future__ import annotations

import os
import shlex
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .._host import processes
from .._host.access import Access
from .._host.changes import Changes
from .._host.host import read_text, wait_for
from .layout import STOP_SECONDS, Layout


@dataclass(frozen=True)
class Detached:
    layout: Layout
    name: str = "embedded Ray node"

    @property
    def log_hint(self) -> str:
        return shlex.join(["less", str(self.layout.state / "node.log")])

    def is_active(self) -> bool:
        return self._pid() is not None

    def ensure_running(self, changes: Changes) -> None:
        if self.is_active() or not changes.note(self.name, "stopped", "started"):
            return
        environment = self.layout.stored_environment()
        changes.directory(self.layout.temp.parent, Access(0o700))
        link = self.layout.plain_path(environment)
        link.unlink(missing_ok=True)
        link.symlink_to(environment)
        with (self.layout.state / "node.log").open("w") as log:
            process = subprocess.Popen(
                self.layout.run_command(environment, "serve"),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._pid_file.write_text(processes.identity(process.pid))

    def ensure_stopped(self, changes: Changes) -> None:
        pid = self._pid()
        if pid is None or not changes.note(self.name, "started", "stopped"):
            return
        os.kill(pid, signal.SIGTERM)
        wait_for(lambda: not self.is_active(), STOP_SECONDS)
        # Not `ray stop`, which would end the user's other clusters too: only the session that we began.
        processes.end_session(pid)

    def remove(self, changes: Changes) -> None:
        self.ensure_stopped(changes)
        changes.remove(self.layout.temp.parent)

    @property
    def _pid_file(self) -> Path:
        return self.layout.state / "node.pid"

    def _pid(self) -> int | None:
        recorded = read_text(self._pid_file)
        pid = int(recorded.split()[0]) if recorded else None
        return pid if pid and processes.identity(pid) == recorded else None
