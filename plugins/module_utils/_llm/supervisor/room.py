"""Taking turns in a host's memory.

Models that unload share the room that the others leave. And only one model loads at a time, since vLLM sizes
its cache by how the free memory changes meanwhile. All of this is file locks, which end with their holder.
"""

from __future__ import annotations

import fcntl
import os
from collections import Counter
from pathlib import Path

from .. import layout
from ..node import Node
from ..place import Place, stored_nodes

# For the whole host: the next in line for room, and the one that loads.
QUEUE, LOADING = "queue", "loading"
# For each model: it has its room, and another waits for that.
LOADED, WANTED = "loaded", "wanted"


class Room:
    def __init__(self, place: Place, node: Node) -> None:
        self._place, self._node = place, node
        self._locks: dict[Path, int] = {}

    def try_to_reserve(self) -> bool:
        """Call it until it succeeds. The place in the queue is kept meanwhile."""
        loaded, queue = self._place.locks / LOADED, layout.LOCKS / QUEUE
        if self._node.unloads and loaded not in self._locks:
            if not self._take(queue):
                return False
            in_the_way = self._in_the_way()
            for other in in_the_way:
                self._take(other.locks / WANTED)
            if in_the_way or not self._take(loaded):
                return False
            self._release([path for path in self._locks if path != loaded])
        return self._take(layout.LOCKS / LOADING)

    def has_loaded(self) -> None:
        self._release([layout.LOCKS / LOADING])

    def is_wanted(self) -> bool:
        return self._node.unloads and _is_locked(self._place.locks / WANTED)

    def leave(self) -> None:
        self._release(list(self._locks))

    def _in_the_way(self) -> list[Place]:
        """The models that have to unload first. The smallest stay, as far as they fit."""
        room, taken = layout.load(layout.ROOM)["bytes"], Counter(self._node.held)
        others = [
            (Place(slug), node.held)
            for slug, node in stored_nodes().items()
            if node.unloads and _is_locked(Place(slug).locks / LOADED)
        ]
        found = []
        for place, held in sorted(others, key=lambda other: sum(other[1].values())):
            if all(taken[pool] + size <= room.get(pool, 0) for pool, size in held.items()):
                taken.update(held)
            else:
                found.append(place)
        return found

    def _take(self, path: Path) -> bool:
        if path not in self._locks and (descriptor := _lock(path, fcntl.LOCK_EX)) is not None:
            self._locks[path] = descriptor
        return path in self._locks

    def _release(self, paths: list[Path]) -> None:
        for path in paths:
            if path in self._locks:
                os.close(self._locks.pop(path))


def _is_locked(path: Path) -> bool:
    try:
        descriptor = _lock(path, fcntl.LOCK_SH)
    except FileNotFoundError:
        # Its model is being set up or removed.
        return False
    if descriptor is not None:
        os.close(descriptor)
    return descriptor is None


def _lock(path: Path, kind: int) -> int | None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor
