"""The one lock for changes to a host. A module runs on when its playbook is killed, so the next run waits."""

from __future__ import annotations

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

# Locking a folder leaves no file behind, and only root can open this one.
ROOTS_FOLDER = Path("/root")


def folder() -> Path:
    """Without root, a module changes only that user's embedded node, which has a ledger of its own."""
    return ROOTS_FOLDER if os.geteuid() == 0 else Path.home()


@contextlib.contextmanager
def held(locked: Path | None = None) -> Iterator[None]:
    """Hold the host's lock, or that of the folder `locked`."""
    locked = locked or folder()
    with contextlib.ExitStack() as stack:
        # Some accounts have no home.
        if os.access(locked, os.R_OK):
            descriptor = os.open(locked, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            # Closing is not enough: a forked child, such as the fabric's probe, would keep the lock.
            stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
        yield
