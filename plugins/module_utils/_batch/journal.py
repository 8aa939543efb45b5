"""Noting which points change, so that a job's summary (summary.py) stays true without a look at each.

A point changes only while its lock is held, and whoever takes that lock adds the line `NAME`. Its driver may
then add `NAME ENTRY` before it lets go. The file is there only for a job that has a summary.
"""

from __future__ import annotations

import contextlib
import fcntl
import functools
import os
import threading
import time
from pathlib import Path

from . import disk

WAIT_SECONDS = 5
_turn = threading.Lock()
_is_local = functools.cache(disk.is_local)


def note(journal: Path, name: str, entry: str = "") -> None:
    """It never fails. A journal that misses a line is removed, and the next report looks at every point."""
    line = (f"{name} {entry}\n" if entry else f"{name}\n").encode()
    try:
        with _turn:
            _append(journal, line, must_last=not entry)
    except FileNotFoundError:
        pass
    except OSError:
        with contextlib.suppress(OSError):
            journal.unlink()


def _append(journal: Path, line: bytes, *, must_last: bool) -> None:
    descriptor = os.open(journal, os.O_WRONLY | os.O_APPEND)
    try:
        # On NFS, two hosts that append without a lock overwrite each other.
        _lock(descriptor)
        if os.write(descriptor, line) < len(line):
            raise OSError("The disk is full.")
        # A summary on a local disk is not trusted after a reboot. Another host's crash would go unnoticed.
        if must_last and not _is_local(journal.parent):
            os.fdatasync(descriptor)
    finally:
        os.close(descriptor)


def _lock(descriptor: int) -> None:
    """Not for ever: a holder that Slurm has suspended must not hold up other points."""
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        except (BlockingIOError, PermissionError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.005)
