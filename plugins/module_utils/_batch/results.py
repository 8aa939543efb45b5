"""Packing finished points for the controller."""

from __future__ import annotations

import fnmatch
import itertools
import tarfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

from .._host.digests import digest
from . import archives, table
from .contract import Held, Packed, Part
from .folder import TABLE, RunFolder
from .job import SINGLE, Job
from .point_folder import EXIT, PointFolder
from .points import ONLY_POINT, expand
from .workspace import Workspace

# One archive at a time takes room on both machines, and a fetch that is cut short loses at most one.
BATCH_BYTES = 256 << 20


def pack(folder: RunFolder, held: Held, archive: Path) -> Packed:
    """Pack results that the controller lacks, and say which of those that it has are results no longer."""
    job, fetched = folder.staged_job(), held.stamps
    sweep = _points(job)
    # The other sizes of a sized job are fetched into the same folder.
    outside = [] if job.layout == SINGLE else [name for name in fetched if name not in sweep]
    gone = {name for name in outside if not folder.point(job, name).path.is_dir()}
    points = {**{name: name for name in outside if name not in gone}, **sweep}
    stamps = {called: _stamp(folder.point(job, name), held.only) for called, name in points.items()}
    stale = [
        called
        for called in stamps
        if called in fetched and not _is_same_result(stamps[called], fetched[called])
    ]
    due = {called: stamp for called in sweep if (stamp := stamps[called]) and stamp != fetched.get(called)}
    outcome = Packed({}, stale, sorted(gone), {}, more=False, table=table.checksum(folder))
    with archive.open("wb") as file:
        packer = _Packer(file, held)
        if outcome.table not in ("", held.table):
            archives.add(packer.archive, folder.path / TABLE, TABLE)
        for called, stamp in due.items():
            work = Workspace(folder.point(job, sweep[called]), job, folder.inputs)
            try:
                if not packer.add(work, called, stamp):
                    outcome = replace(outcome, more=True)
                    break
                outcome.stamps[called] = stamp
            except OSError as error:
                outcome.failed[called] = str(error)
        if not packer.part:
            packer.archive.close()
    return replace(outcome, part=packer.part, more=outcome.more or bool(packer.part))


def stamp_digest(folder: RunFolder, only: Sequence[str]) -> str:
    """Of the stamps that the controller has once it has fetched every result."""
    job = folder.staged_job()
    stamps = ((called, _stamp(folder.point(job, name), only)) for called, name in _points(job).items())
    return digest(sorted((called, stamp) for called, stamp in stamps if stamp))


class _Packer:
    """The file gets an archive of whole points, or else one part of a large point's."""

    def __init__(self, file: IO[bytes], held: Held) -> None:
        self._file, self._held = file, held
        self.archive = tarfile.TarFile(fileobj=file, mode="w")
        self.part: Part | None = None

    def add(self, work: Workspace, called: str, stamp: str) -> bool:
        """Return whether there was room. On an error, the file is left as it was."""
        start, part = self.archive.offset, None
        if self.part or start >= BATCH_BYTES:
            return False
        try:
            files = [(work.point.path / path, f"{called}/{path}") for path in _output(work, self._held.only)]
            if sum(path.lstat().st_size for path, _ in files) <= BATCH_BYTES:
                for path, name in files:
                    archives.add(self.archive, path, name)
            elif start:
                return False
            else:
                part = self._write_part(archives.Stream(files), stamp)
            if _stamp(work.point, self._held.only) != stamp:
                raise OSError("It was staged anew while it was being fetched")
        except OSError:
            self.archive.offset = self._file.seek(start)
            self._file.truncate()
            raise
        self.part = part
        return True

    def _write_part(self, stream: archives.Stream, stamp: str) -> Part:
        name = digest([stamp, stream.checksum])
        offset = self._held.parts.get(name, 0)
        stream.write(self._file, offset, offset + BATCH_BYTES)
        return Part(name, offset, is_last=offset + BATCH_BYTES >= stream.size)


def _output(work: Workspace, only: Sequence[str]) -> list[str]:
    paths = work.output()
    return sorted(path for path in paths if not only or any(_matches(path, pattern) for pattern in only))


def _matches(path: str, pattern: str) -> bool:
    """A name is found at any depth, and a path from the top. A folder brings its content."""
    parts, pattern = path.split("/"), pattern.rstrip("/")
    if "/" not in pattern:
        return bool(fnmatch.filter(parts, pattern))
    pattern = f"/{pattern.removeprefix('./').lstrip('/')}"
    prefixes = list(itertools.accumulate(f"/{part}" for part in parts))
    return any(fnmatch.filter(prefixes, one) for one in (pattern, pattern.replace("/**/", "/")))


def _points(job: Job) -> dict[str, str]:
    """Their names, by those of their folders on the controller."""
    return (
        {job.name: ONLY_POINT} if job.layout == SINGLE else {point.name: point.name for point in expand(job)}
    )


def _stamp(point: PointFolder, only: Sequence[str]) -> str | None:
    """It changes when a result is made again, and after its colon with `only`. None unless it is done."""
    try:
        if point.exit_code() != 0:
            return None
        ended = (point.path / f"{EXIT}0").stat().st_mtime_ns
    except (FileNotFoundError, NotADirectoryError):
        return None
    return f"{ended}:{digest(only)[:8]}" if only else str(ended)


def _is_same_result(stamp: str | None, fetched: str) -> bool:
    return stamp is not None and stamp.partition(":")[0] == fetched.partition(":")[0]
