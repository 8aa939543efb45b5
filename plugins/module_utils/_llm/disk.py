"""Room on a disk, checked before it is needed, and writes that outlast a power cut."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from .._host.problem import Problem

# A full disk would harm everything else on the host.
SPARE_BYTES = 512 << 20


def room(folder: Path) -> int:
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    return shutil.disk_usage(nearest).free - SPARE_BYTES


def flush(file: Path) -> None:
    """Call it before a rename, which could otherwise reach the disk ahead of the content."""
    with file.open("rb") as content:
        os.fsync(content.fileno())


def require_room(folder: Path, size: int, what: str) -> None:
    if size > max(0, free := room(folder)):
        raise Problem(
            f"{what} needs {size / 2**30:.1f} GiB in {folder}, which can spare {max(0, free) / 2**30:.1f}.",
            "Make room there, or mount a larger disk on it.",
        )
