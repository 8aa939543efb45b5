"""Packing finished points for the controller."""

from __future__ import annotations

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .folder import RunFolder
from .job import SINGLE
from .point_folder import ATTEMPT, DONE, EXIT, PREFIX
from .points import expand

# One archive at a time takes room on both machines.
BATCH_BYTES = 256 << 20


def pack(folder: RunFolder, fetched: Mapping[str, str], archive: Path) -> dict[str, Any]:
    """Pack results that the controller lacks. A result's stamp changes when it is made again."""
    job, stamps, size = folder.staged_job(), dict[str, str](), 0
    with zipfile.ZipFile(archive, "w", strict_timestamps=False) as packed:
        for point in (folder.point(job, point.name) for point in expand(job)):
            if point.state() != DONE:
                continue
            stamp = str((point.path / f"{EXIT}0").stat().st_mtime_ns)
            called = job.name if job.layout == SINGLE else point.name
            if fetched.get(called) == stamp:
                continue
            if size >= BATCH_BYTES:
                return {"stamps": stamps, "more": True}
            stamps[called] = stamp
            for name in point.entries():
                top = point.path / name
                # Links lead to inputs and to large data.
                if not name.startswith((PREFIX, ATTEMPT)) and not top.is_symlink():
                    for file in (top, *top.rglob("*")):
                        if file.is_file() and not file.is_symlink():
                            packed.write(file, f"{called}/{file.relative_to(point.path)}")
                            size += file.stat().st_size
    return {"stamps": stamps, "more": False}
