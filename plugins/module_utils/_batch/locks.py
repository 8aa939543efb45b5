"""Named locks, as bytes of one file.

They are open-file-description locks: shared file systems honour them across hosts, a child process keeps one
alive, the kernel drops it with its last holder, and a look does not take it.
"""

from __future__ import annotations

import contextlib
import errno
import fcntl
import hashlib
import os
import socket
import struct
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .._host.problem import Problem
from . import journal

# struct flock: type, whence, start, length, pid.
FLOCK = struct.Struct("hhqqi4x")


@dataclass(frozen=True)
class Lock:
    descriptor: int

    def release(self) -> None:
        """Also from any child that has inherited it."""
        fcntl.fcntl(self.descriptor, fcntl.F_OFD_SETLK, FLOCK.pack(fcntl.F_UNLCK, os.SEEK_SET, 0, 0, 0))
        os.close(self.descriptor)

    def leave_to_child(self) -> None:
        os.close(self.descriptor)


@dataclass(frozen=True)
class Locks:
    file: Path
    # Where to note each point whose lock is taken.
    journal: Path | None = None

    def take(self, *names: str, wait: bool = False) -> Lock | None:
        """All of them or none."""
        descriptor = os.open(self.file, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            for name in names:
                fcntl.fcntl(descriptor, fcntl.F_OFD_SETLKW if wait else fcntl.F_OFD_SETLK, _byte(name))
        except OSError as error:
            os.close(descriptor)
            if error.errno in (errno.EAGAIN, errno.EACCES):
                return None
            raise Problem(
                f"{self.file} cannot be locked, so a point could run twice: {error.strerror}.",
                "Put the job's directory on a file system with POSIX locks (Lustre: mounted with flock).",
            ) from None
        # No point's name has a space.
        for name in (name for name in names if " " not in name):
            if self.journal:
                journal.note(self.journal, name)
        return Lock(descriptor)

    @contextlib.contextmanager
    def holding(self, name: str, *, wait: bool = False) -> Iterator[Lock | None]:
        lock = self.take(name, wait=wait)
        try:
            yield lock
        finally:
            if lock:
                lock.release()

    def is_held(self, name: str) -> bool:
        try:
            with self.file.open("rb") as file:
                answer = fcntl.fcntl(file, fcntl.F_OFD_GETLK, _byte(name))
        except FileNotFoundError:
            return False
        return bool(FLOCK.unpack(answer)[0] != fcntl.F_UNLCK)

    def held(self) -> set[int]:
        """The offsets of all that are held, for about two calls each."""
        found, stretches = set(), [(0, 1 << 56)]
        with contextlib.suppress(FileNotFoundError), self.file.open("rb") as file:
            for start, end in stretches:
                question = FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, start, end - start, 0)
                kind, _, offset, *_ = FLOCK.unpack(fcntl.fcntl(file, fcntl.F_OFD_GETLK, question))
                if kind != fcntl.F_UNLCK:
                    if not start <= offset < end:
                        raise OSError("The file system does not say where a lock is.")
                    found.add(offset)
                    stretches += [(a, b) for a, b in ((start, offset), (offset + 1, end)) if a < b]
        return found


def wait_on_host(names: Sequence[str], give_up: Callable[[], bool] = bool) -> socket.socket | None:
    """Any one of these locks, which hold for all users of this host. `give_up` is asked while none is free.

    Such a lock needs no file, and is free once its last holder has closed it.
    """
    mutex = socket.socket(socket.AF_UNIX)
    while True:
        for name in names:
            with contextlib.suppress(OSError):
                mutex.bind(f"\0meshfleet-{name}")
                return mutex
        if give_up():
            mutex.close()
            return None
        time.sleep(0.2)


def offset_of(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:7], "big")


def _byte(name: str) -> bytes:
    return FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, offset_of(name), 1, 0)
