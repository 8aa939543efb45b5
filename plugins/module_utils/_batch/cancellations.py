"""What the user has cancelled in a job. It holds until the user submits the job again."""

from __future__ import annotations

import os
from dataclasses import dataclass

from . import folder as files
from .folder import RunFolder

FILE = "cancelled.json"
# What reports call a point that was cancelled alone. Its folder says that it waits or was interrupted.
CANCELLED = "cancelled"


@dataclass(frozen=True)
class Cancellations:
    points: frozenset[str] = frozenset()
    # The job itself, while it waited for others. Otherwise its submissions have the mark.
    is_whole: bool = False


def read(folder: RunFolder) -> Cancellations:
    try:
        # A listing makes an NFS client ask its server, and a missing file would not.
        found = files.load(folder.own / FILE) if FILE in os.listdir(folder.own) else {}  # noqa: PTH208
    except FileNotFoundError:
        found = {}
    return Cancellations(frozenset(found.get("points", ())), found.get("is_whole", False))


def add(folder: RunFolder, *points: str, is_whole: bool = False) -> None:
    """The caller has the folder exclusively."""
    before = read(folder)
    document = {"points": sorted(before.points.union(points)), "is_whole": before.is_whole or is_whole}
    files.save(folder.own / FILE, document)


def forget(folder: RunFolder) -> None:
    (folder.own / FILE).unlink(missing_ok=True)
