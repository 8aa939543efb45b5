"""Marking points as ended, several at a time. A quick point would mostly wait for the disk."""

from __future__ import annotations

import contextlib
import ctypes
import os
import queue
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from . import disk
from .locks import Locks
from .point_folder import PointFolder, unflushed_marker

# From this many on, writing the whole file system twice is quicker than writing each file.
MANY_POINTS, MANY_FILES = 4, 50
GATHER_SECONDS = 0.1
# Each holds a file open.
MOST_WAITING = 256
_libc = ctypes.CDLL(None, use_errno=True)


def mark_ended(ended: Sequence[tuple[PointFolder, int]]) -> None:
    """As PointFolder.mark_ended, for points of one run folder and their exit codes."""
    if len(ended) >= MANY_POINTS and _sync(ended[0][0].path):
        for point, code in ended:
            point.write_exit_marker(code)
        _sync(ended[0][0].path)
    else:
        for point, code in ended:
            point.mark_ended(code)


def flush_folder(folder: Path) -> None:
    """With all that is in it."""
    count = sum(len(names) for _, _, names in os.walk(folder))
    if count < MANY_FILES or not _sync(folder):
        disk.flush_trees([folder])


def _sync(folder: Path) -> bool:
    """Write the folder's whole file system to the disk. Return whether that was done."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        return disk.is_local(folder) and _libc.syncfs(descriptor) == 0
    finally:
        os.close(descriptor)


class Committer:
    """Flushes points in the background that were marked as ended for this boot, and makes that lasting."""

    def __init__(self) -> None:
        self._waiting: queue.Queue[int] = queue.Queue(MOST_WAITING)
        self._closing = threading.Event()
        threading.Thread(target=self._work, daemon=True).start()

    def add(self, folder: Path) -> None:
        # By descriptor, since the run folder may be moved.
        self._waiting.put(os.open(folder, os.O_RDONLY))

    def close(self) -> None:
        self._closing.set()
        self._waiting.join()

    def _work(self) -> None:
        while True:
            group = [self._waiting.get()]
            self._closing.wait(GATHER_SECONDS)
            group += (self._waiting.get() for _ in range(self._waiting.qsize()))
            try:
                _commit(group)
            except OSError as error:
                print(f"Finished points could not be flushed: {error}.", file=sys.stderr, flush=True)
            for folder in group:
                os.close(folder)
                self._waiting.task_done()


def _commit(folders: list[int]) -> None:
    paths = [Path(f"/proc/self/fd/{folder}") for folder in folders]
    is_synced = len(folders) >= MANY_POINTS and _sync(paths[0])
    for folder, path in zip(folders, paths):
        # It may have been set aside meanwhile.
        with contextlib.suppress(FileNotFoundError):
            if not is_synced:
                disk.flush_trees(path / name for name in PointFolder(path, "", Locks(path)).contents())
            os.unlink(unflushed_marker(), dir_fd=folder)
    if not (is_synced and _sync(paths[0])):
        for folder in folders:
            os.fsync(folder)
