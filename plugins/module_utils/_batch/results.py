"""Packing finished points for the controller."""

from __future__ import annotations

import tarfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from .._host.digests import digest
from . import archives
from .contract import Packed
from .folder import RunFolder
from .job import SINGLE, Job
from .point_folder import EXIT, PointFolder
from .points import ONLY_POINT, expand
from .workspace import Workspace

# One archive at a time takes room on both machines.
BATCH_BYTES = 256 << 20


def pack(folder: RunFolder, fetched: Mapping[str, str], archive: Path) -> Packed:
    """Pack results that the controller lacks, and say which of those that it has are results no longer."""
    job, stamps, failed, more = folder.staged_job(), dict[str, str](), dict[str, str](), False
    sweep = _points(job)
    # The other sizes of a sized job are fetched into the same folder.
    outside = [] if job.layout == SINGLE else [name for name in fetched if name not in sweep]
    gone = {name for name in outside if not folder.point(job, name).path.is_dir()}
    stale = [
        name for name in outside if name not in gone and _stamp(folder.point(job, name)) != fetched[name]
    ]
    with archive.open("wb") as file, tarfile.open(fileobj=file, mode="w") as packed:
        for called, name in sweep.items():
            point = folder.point(job, name)
            stamp = _stamp(point)
            if stamp == fetched.get(called):
                continue
            if called in fetched:
                stale.append(called)
            if stamp and packed.offset >= BATCH_BYTES:
                more = True
            elif stamp and (cause := _add(packed, file, Workspace(point, job, folder.inputs), called, stamp)):
                failed[called] = cause
            elif stamp:
                stamps[called] = stamp
    return Packed(stamps, stale, sorted(gone), failed, more)


def stamp_digest(folder: RunFolder) -> str:
    """Of the stamps that the controller has once it has fetched every result."""
    job = folder.staged_job()
    stamps = ((called, _stamp(folder.point(job, name))) for called, name in _points(job).items())
    return digest(sorted((called, stamp) for called, stamp in stamps if stamp))


def _points(job: Job) -> dict[str, str]:
    """Their names, by those of their folders on the controller."""
    return (
        {job.name: ONLY_POINT} if job.layout == SINGLE else {point.name: point.name for point in expand(job)}
    )


def _stamp(point: PointFolder) -> str | None:
    """It changes when a result is made again. A point that is not done has none."""
    try:
        return str((point.path / f"{EXIT}0").stat().st_mtime_ns)
    except (FileNotFoundError, NotADirectoryError):
        return None


def _add(packed: tarfile.TarFile, file: IO[bytes], work: Workspace, called: str, stamp: str) -> str | None:
    """Add a point whole, or else return the cause and leave the archive as it was."""
    start = packed.offset
    try:
        # Our links lead to inputs and to large data.
        names = [name for name in work.point.contents() if not work.is_our_link(name)]
        for path in (path for path, is_input in work.tree.walk(names) if not is_input):
            archives.add(packed, work.point.path / path, f"{called}/{path}")
        if _stamp(work.point) == stamp:
            return None
        cause = "It was staged anew while it was being fetched"
    except OSError as error:
        cause = str(error)
    packed.offset = file.seek(start)
    file.truncate()
    return cause
