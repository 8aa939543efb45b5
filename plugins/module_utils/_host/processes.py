"""The host's processes, from /proc."""

from __future__ import annotations

import contextlib
import os
import signal
import stat
from pathlib import Path

from .host import read_text, wait_for


def identity(pid: int) -> str:
    """Process ids are reused; with the start time and the boot they are not."""
    return " ".join([str(pid), *_stat(pid)[19:20], read_text(Path("/proc/sys/kernel/random/boot_id"))])


def end_session(session: int) -> None:
    """Kill every process of a session that we began, except the caller."""

    def none_left() -> bool:
        members = [pid for pid in _pids() if pid != os.getpid() and _stat(pid)[3:4] == [str(session)]]
        for pid in members:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return not members

    wait_for(none_left, 10, 0.1)


def files_being_written() -> set[Path]:
    """Of the processes that we may look at."""
    found = set()
    for pid in _pids():
        with contextlib.suppress(OSError):
            for descriptor in Path(f"/proc/{pid}/fd").iterdir():
                with contextlib.suppress(OSError):
                    if descriptor.lstat().st_mode & stat.S_IWUSR:
                        found.add(descriptor.readlink())
    return found


def _pids() -> list[int]:
    return [int(entry.name) for entry in Path("/proc").iterdir() if entry.name.isdigit()]


def _stat(pid: int) -> list[str]:
    """The fields of /proc/PID/stat after the name; none for a process that has ended."""
    fields = read_text(Path(f"/proc/{pid}/stat")).rpartition(")")[2].split()
    return fields if fields[:1] != ["Z"] else []
