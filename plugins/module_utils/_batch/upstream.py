"""The results of the jobs that a job needs. Its points see them at needs/JOB/POINT.

That is a snapshot of hard links in the job's own run folder. So it stays whole while the jobs upstream are
redone, and can be sent to Ray's nodes.
"""

from __future__ import annotations

import os
import shutil
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .._host.digests import digest, file_sha256
from .._host.problem import Problem
from . import commits, stopping
from . import folder as files
from .claims import staged_recipe
from .folder import RunFolder
from .job import Job
from .point_folder import DONE, INTERRUPTED, STARTED, WAITING
from .points import expand
from .workspace import Workspace


@dataclass(frozen=True)
class Result:
    """One finished point."""

    # JOB/POINT.
    name: str
    folder: Path
    # The status of each part of its output, parents first.
    parts: dict[str, os.stat_result]

    @property
    def stamp(self) -> str:
        """While it is the same, so is the content."""
        return digest(
            [
                [path, one.st_size, one.st_mtime_ns, one.st_ino]
                for path, one in self.parts.items()
                if not stat.S_ISDIR(one.st_mode)
            ]
        )

    def checksum(self) -> str:
        return digest([[path, _content(self.folder / path, status)] for path, status in self.parts.items()])


class Upstream:
    """Its finished points, as they are now."""

    def __init__(self, folder: RunFolder, job: Job) -> None:
        self._folder, self._job = folder, job
        self._saved = files.load(_file(folder))
        # Each result's stamp and checksum.
        self._points: dict[str, list[str]] = {}
        for result in _results(job):
            known, stamp = self._saved.get("points", {}).get(result.name, [""]), result.stamp
            self._points[result.name] = known if known[0] == stamp else [stamp, result.checksum()]
        self._checksum = digest([[name, checksum] for name, (_, checksum) in self._points.items()])

    @property
    def has_changed(self) -> bool:
        """Since the job's own results were made."""
        return self._checksum != self._saved.get("checksum")

    def renew(self) -> None:
        """If it has changed, no point of the job may be running or queued."""
        if self.has_changed:
            _set_results_aside(self._folder, self._job)
        if self.has_changed or not self._folder.needs.is_dir():
            _take_snapshot(self._folder, self._job)
        # Last, so that what a crash cuts short is done again.
        if (document := {"checksum": self._checksum, "points": self._points}) != self._saved:
            files.replace(_file(self._folder), files.dump_compactly(document))


def snapshot_name(folder: RunFolder) -> str:
    """It differs whenever the content does."""
    return f"needs-{files.load(_file(folder))['checksum']}"


def _file(folder: RunFolder) -> Path:
    return folder.own / "upstream.json"


def _results(job: Job) -> Iterator[Result]:
    for name, directory in sorted(job.upstream.items()):
        folder = RunFolder(Path(directory))
        if not (theirs := folder.stored_job()):
            continue
        for point in (folder.point(theirs, point.name) for point in expand(theirs)):
            if point.state() == DONE:
                work = Workspace(point, theirs, folder.inputs)
                # Python writes its cache beside whatever is imported.
                paths = sorted(path for path in work.output() if "__pycache__" not in path.split("/"))
                parts = {path: (point.path / path).lstat() for path in paths}
                yield Result(f"{name}/{point.name}", point.path, parts)


def _content(path: Path, status: os.stat_result) -> str:
    if stat.S_ISREG(status.st_mode):
        return file_sha256(path)
    return f"a link to {path.readlink()}" if stat.S_ISLNK(status.st_mode) else ""


def _set_results_aside(folder: RunFolder, job: Job) -> None:
    """Also those outside the sweep, and what failed or was interrupted."""
    for point in folder.existing_points(job):
        if (state := point.state()) == WAITING:
            continue
        with point.locks.holding(point.name) as lock:
            if not lock:
                raise Problem(
                    f"{point.path} was started by hand, on results that have changed.", "Cancel it."
                )
            if state == INTERRUPTED:
                stopping.end_strays([point])
            work = Workspace(point, job, folder.inputs)
            work.as_recorded(point.record()).set_aside()
            if recipe := staged_recipe(point, job):
                work.fill_in(recipe.files)
            (point.path / STARTED).unlink(missing_ok=True)


def _take_snapshot(folder: RunFolder, job: Job) -> None:
    scratch = folder.needs.with_name("needs-new")
    shutil.rmtree(scratch, ignore_errors=True)
    for name in job.upstream:
        (scratch / name).mkdir(parents=True)
    for result in _results(job):
        (scratch / result.name).mkdir()
        for path, status in result.parts.items():
            _link(result.folder / path, scratch / result.name / path, status)
    commits.flush_folder(scratch)
    if folder.needs.exists():
        shutil.rmtree(folder.needs)
    scratch.rename(folder.needs)


def _link(source: Path, target: Path, status: os.stat_result) -> None:
    if stat.S_ISDIR(status.st_mode):
        target.mkdir()
    elif stat.S_ISLNK(status.st_mode):
        target.symlink_to(source.readlink())
    elif stat.S_ISREG(status.st_mode):
        try:
            os.link(source, target)
        except OSError:
            # It is on another file system, or on one without hard links.
            shutil.copy2(source, target)
