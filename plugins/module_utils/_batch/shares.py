"""The host's CPUs, memory and GPUs, shared among the points of all a user's jobs.

Each is a range of bytes in one file, and a point locks as many bytes as it needs. So its share is free once
its last process has gone, whatever became of its driver.
"""

from __future__ import annotations

import contextlib
import fcntl
import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .locks import FLOCK, Lock, offset_of

# Of one CPU or GPU.
PARTS = 100_000
FIRST_PAUSE, LONGEST_PAUSE = 0.001, 0.1


@dataclass(frozen=True)
class Need:
    """So many parts of each of `count` things, which have `size` parts."""

    kind: str
    parts: int
    size: int
    # In the order in which to try them.
    things: Sequence[str] = ("",)
    count: int = 1


@dataclass(frozen=True)
class Share:
    lock: Lock
    # Which things it has, by their kind.
    things: dict[str, list[str]] = field(default_factory=dict)


def of_gpus(amount: float, gpus: Sequence[str], kind: str = "GPU") -> Need:
    """A fraction is always of one GPU."""
    return Need(kind, int(min(amount, 1) * PARTS), PARTS, gpus, math.ceil(amount))


def one_by_one(need: Need) -> list[Need]:
    """For a need of all its things: each then has a turn of its own."""
    return [Need(f"{need.kind} {thing}", need.parts, need.size) for thing in sorted(need.things)]


def gpu_room(amount: float, gpus: float) -> float:
    """How many points fit on so many GPUs."""
    if not amount:
        return math.inf
    return gpus // amount if amount >= 1 else gpus * (PARTS // int(amount * PARTS))


def take(file: Path, needs: Sequence[Need], give_up: Callable[[], bool]) -> Share | None:
    """Wait until all is free. All callers list the kinds in one order, so that there is no deadlock."""
    share = Share(Lock(os.open(file, os.O_RDWR | os.O_CREAT, 0o600)))
    for need in needs:
        if not _wait_for(share, need, give_up):
            share.lock.release()
            return None
    return share


def _wait_for(share: Share, need: Need, give_up: Callable[[], bool]) -> bool:
    """Only the holder of a kind's turn may take any, so small points cannot starve a large one."""
    descriptor, turn, pause = share.lock.descriptor, offset_of(f"turn for {need.kind}"), FIRST_PAUSE
    while not (_lock(descriptor, turn, 1) and (things := _take_things(descriptor, need))):
        if give_up():
            return False
        time.sleep(pause)
        pause = min(LONGEST_PAUSE, 2 * pause)
    _unlock(descriptor, turn, 1)
    share.things[need.kind] = things
    return True


def _take_things(descriptor: int, need: Need) -> list[str]:
    """All or none."""
    taken, starts = [], {thing: offset_of(f"{need.kind} {thing}") for thing in need.things}
    for thing, start in starts.items():
        if _take_parts(descriptor, start, start + need.size, need.parts):
            taken.append(thing)
        if len(taken) == need.count:
            return taken
    for thing in taken:
        _unlock(descriptor, starts[thing], need.size)
    return []


def _take_parts(descriptor: int, start: int, end: int, parts: int) -> bool:
    """All or none. They need not be next to each other."""
    position, length = start, parts
    while parts and position < end:
        length = min(length, parts, end - position)
        if _lock(descriptor, position, length):
            position, parts, length = position + length, parts - length, parts
            continue
        asked = FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, position, length, 0)
        kind, _, theirs, their_length, _ = FLOCK.unpack(fcntl.fcntl(descriptor, fcntl.F_OFD_GETLK, asked))
        if kind != fcntl.F_UNLCK and theirs > position:
            length = theirs - position
        elif kind != fcntl.F_UNLCK:
            position, length = theirs + their_length, parts
    if parts:
        _unlock(descriptor, start, end - start)
    return not parts


def _lock(descriptor: int, start: int, length: int) -> bool:
    with contextlib.suppress(BlockingIOError, PermissionError):
        fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, start, length, 0))
        return True
    return False


def _unlock(descriptor: int, start: int, length: int) -> None:
    fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, FLOCK.pack(fcntl.F_UNLCK, os.SEEK_SET, start, length, 0))
