"""A service: the files that it reads when it starts, and what it ran on before a change.

A change is `save`, `stop` and `start`, and then `confirm` or `roll_back`. The planner orders these among the
hosts, and waits for idleness before a stop.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from . import stored
from .access import Access
from .changes import Changes, holds
from .problem import Problem

PREVIOUS_VERSION = 1
# Bytes, unlike text, stay out of diffs: for secrets and programs.
Files = Mapping[Path, "str | bytes"]


class Supervisor(Protocol):
    """What keeps the service running. All but the embedded node have a systemd `Unit`."""

    @property
    def name(self) -> str: ...

    @property
    def log_hint(self) -> str: ...

    def is_active(self) -> bool: ...

    def ensure_running(self, changes: Changes) -> None: ...

    def ensure_stopped(self, changes: Changes) -> None: ...

    def remove(self, changes: Changes) -> None: ...


@dataclass(frozen=True)
class Previous:
    # The stored plan that the service ran on, if it had one.
    node: dict[str, Any] | None
    files: dict[Path, bytes]


def is_outdated(files: Files) -> bool:
    return not all(holds(path, content) for path, content in files.items())


@dataclass(frozen=True)
class Service:
    changes: Changes
    supervisor: Supervisor
    previous_file: Path
    # Of the files that not everyone may read.
    access: Mapping[Path, Access] = field(default_factory=dict)
    # For a service that can take new files without stopping.
    reload: Callable[[], None] | None = None

    def needs_restart(self, files: Files) -> bool:
        return is_outdated(files) and self.supervisor.is_active()

    def previous(self) -> Previous | None:
        """What was saved, until the change is confirmed or rolled back."""
        saved = stored.load(self.previous_file, version=PREVIOUS_VERSION)
        if not saved:
            return None
        files = {Path(path): text.encode(errors="surrogateescape") for path, text in saved["files"].items()}
        return Previous(saved["node"], files)

    def save(self, node: Mapping[str, Any] | None, paths: Iterable[Path]) -> None:
        found = (path for path in paths if path.exists())
        texts = {str(path): path.read_bytes().decode(errors="surrogateescape") for path in found}
        document = stored.dump({"node": node, "files": texts}, version=PREVIOUS_VERSION)
        self.changes.file(self.previous_file, document.encode(), Access(0o600))

    def stop(self) -> None:
        self.supervisor.ensure_stopped(self.changes)

    def refuse_restart(self, files: Files) -> None:
        """One host cannot know whether the others are at work, so only the planner may stop a service."""
        if not self.changes.check_mode and self.needs_restart(files):
            cause = f"{self.supervisor.name} came up or changed during this run, and needs a restart."
            raise Problem(cause, "Run this again.")

    def start(self, files: Files) -> None:
        self.refuse_restart(files)
        self._run_on(files)

    def confirm(self) -> None:
        self.changes.remove(self.previous_file)

    def roll_back(self) -> None:
        """Start the service as it was. Where nothing was saved, it only restarts."""
        previous = self.previous()
        self._switch(previous.files if previous else {})
        self.confirm()

    def replace(self, files: Files, *, is_up: Callable[[], bool]) -> None:
        """A whole change at once, for a service that may restart or reload at any time, on its own."""
        is_unconfirmed = self.previous_file.exists()
        if is_outdated(files) and not is_unconfirmed:
            self.save(None, files)
        # A run may have been killed between writing the files and the reload.
        if is_outdated(files) or (is_unconfirmed and self.reload):
            self._switch(files)
        else:
            self.start(files)
        previous = self.previous()
        if previous and not self.changes.check_mode and not is_up():
            cause = f"{self.supervisor.name} did not come up."
            # A first install has nothing to go back to. It stays unconfirmed, so the next run checks again.
            if previous.files.keys() == files.keys():
                self.roll_back()
                cause += " It runs as before."
            raise Problem(cause, f"Read its log on the host: {self.supervisor.log_hint}")
        self.confirm()

    def remove(self) -> None:
        self.supervisor.remove(self.changes)
        self.confirm()

    def _switch(self, files: Files) -> None:
        if self.reload and self.supervisor.is_active():
            self._run_on(files)
            if not self.changes.check_mode:
                self.reload()
        else:
            self.stop()
            self.start(files)

    def _run_on(self, files: Files) -> None:
        for path, content in files.items():
            self.changes.file(path, content, self.access.get(path))
        self.supervisor.ensure_running(self.changes)
