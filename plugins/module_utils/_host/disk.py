"""Room on a disk, checked before it is needed, and writes that outlast a power cut."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from .problem import Problem

# A full disk would harm everything else on the host.
SPARE_BYTES = 512 << 20


def room(folder: Path) -> int:
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    return shutil.disk_usage(nearest).free - SPARE_BYTES


def require_room(folder: Path, size: int, what: str) -> None:
    if size > max(0, free := room(folder)):
        raise Problem(
            f"{what} needs {size / 2**30:.1f} GiB in {folder}, which can spare {max(0, free) / 2**30:.1f}.",
            "Make room there, or mount a larger disk on it.",
        )


def flush(path: Path) -> None:
    """Write a file, or a folder's list of names, to the disk. A rename could otherwise get there first."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
