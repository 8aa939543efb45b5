"""What a task on a Ray node tells its driver. Each item of its stream is a list of these."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Union


@dataclass(frozen=True)
class Running:
    """For a task's first point, and for any later one that takes a while."""

    name: str
    host: str
    node_id: str


@dataclass(frozen=True)
class Logged:
    """What the running point has added to its log."""

    name: str
    text: bytes


@dataclass(frozen=True)
class Evicted:
    """A pause of the node stops the running point."""

    name: str


@dataclass(frozen=True)
class Chunk:
    """The next part of the archive of the point that ends next."""

    content: bytes


@dataclass(frozen=True)
class Ended:
    name: str
    # None if it was interrupted.
    code: int | None
    # What it left as it was, and the run folder has already: names at its top, and inputs by their paths.
    kept: list[str]
    unchanged: list[str]
    # If all its other output is small files at its top, they are here and there is no archive.
    # By name: the mode, the time in nanoseconds, and the content.
    files: dict[str, tuple[int, int, bytes]] | None


@dataclass(frozen=True)
class Returned:
    """Points that the task will not start. It also says how long one has taken here."""

    names: list[str]
    seconds_a_point: float


Event = Union[Running, Logged, Evicted, Chunk, Ended, Returned]
