"""The host's processes, from /proc."""

from __future__ import annotations

import contextlib
import os
import signal
import stat
from collections.abc import Iterable
from pathlib import Path

from .host import read_text, wait_for


def identity(pid: int) -> str:
    """Process ids are reused; with the start time and the boot they are not."""
    return " ".join([str(pid), *_stat(pid)[19:20], read_text(Path("/proc/sys/kernel/random/boot_id"))])


def end_session(session: int) -> None:
    """Kill every process of a session that we began, except the caller."""

    def none_left() -> bool:
        members = [pid for pid in _pids() if pid != os.getpid() and _stat(pid)[3:4] == [str(session)]]
        signal_each(members, signal.SIGKILL)
        return not members

    wait_for(none_left, 10, 0.1)


def descendants(ancestor: int) -> list[int]:
    children: dict[str, list[int]] = {}
    for pid in _pids():
        # A process whose first thread has ended looks like a zombie, so none is left out.
        children.setdefault("".join(_any_stat(pid)[1:2]), []).append(pid)
    found = [ancestor]
    for pid in found:
        found += children.pop(str(pid), [])
    return found[1:]


def values_of(variable: str) -> dict[int, str]:
    """Of each process that we may look at, and that was started with the variable."""
    found, start = {}, f"\0{variable}=".encode()
    for pid in _pids():
        with contextlib.suppress(OSError):
            _, has_it, rest = (b"\0" + Path(f"/proc/{pid}/environ").read_bytes()).partition(start)
            if has_it:
                found[pid] = os.fsdecode(rest.partition(b"\0")[0])
    return found


def signal_each(pids: Iterable[int], *numbers: int) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            for number in numbers:
                os.kill(pid, number)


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
    """No fields for a process that has ended."""
    fields = _any_stat(pid)
    return fields if fields[:1] != ["Z"] else []


def _any_stat(pid: int) -> list[str]:
    """The fields of /proc/PID/stat after the name."""
    return read_text(Path(f"/proc/{pid}/stat")).rpartition(")")[2].split()
