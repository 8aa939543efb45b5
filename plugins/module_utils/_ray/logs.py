"""Keeping Ray's old sessions and closed logs within a size. Ray itself removes none."""

from __future__ import annotations

import contextlib
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from .._host import processes

# Other users' drivers write here too, and we cannot see what they have open.
QUIET_SECONDS = 600


class Pruner:
    def __init__(self, temp: Path, limit: int) -> None:
        self._temp, self._limit = temp.resolve(), limit
        # An ended session does not change, and may hold whole Python environments.
        self._session_sizes: dict[Path, int] = {}

    def prune(self) -> None:
        """Remove the oldest first."""
        old = sorted(self._old())
        excess = sum(size for _, size, _ in old) - self._limit
        for _, size, path in old:
            if excess <= 0:
                return
            excess -= size
            if self._session_sizes.pop(path, None) is None:
                with contextlib.suppress(OSError):
                    # Ray's log monitor may go on reading it, which would keep its space.
                    os.close(os.open(path, os.O_WRONLY | os.O_TRUNC | os.O_NOFOLLOW | os.O_NONBLOCK))
                with contextlib.suppress(OSError):
                    path.unlink()
            else:
                shutil.rmtree(path, ignore_errors=True)

    def _old(self) -> Iterator[tuple[float, int, Path]]:
        """When each was last written, its bytes on disk, and its path."""
        current, quiet_since = (self._temp / "session_latest").resolve(), time.time() - QUIET_SECONDS
        # Ray makes a session's folder before it moves the link.
        newest = current.lstat().st_mtime if current.exists() else quiet_since
        for session in self._temp.glob("session_2*"):
            changed = session.lstat().st_mtime
            if session != current and not session.is_symlink() and changed < max(newest, quiet_since):
                if session not in self._session_sizes:
                    self._session_sizes[session] = sum(size for _, size, _ in _files(session))
                yield changed, self._session_sizes[session], session
        in_use = processes.files_being_written()
        yield from (log for log in _files(current / "logs") if log[0] < quiet_since and log[2] not in in_use)


def _files(folder: Path) -> Iterator[tuple[float, int, Path]]:
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            try:
                status = path.lstat()
            except FileNotFoundError:
                continue
            yield status.st_mtime, status.st_blocks * 512, path
