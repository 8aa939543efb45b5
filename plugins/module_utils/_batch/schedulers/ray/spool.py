"""A job's folder on a Ray node. Points run there, and stay until the driver has their results."""

from __future__ import annotations

import contextlib
import functools
import os
import shutil
import tarfile
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ...._host.host import wait_for
from ...._host.problem import Problem
from ...._storage import published as shared
from ... import archives, commits, shell, stopping, store
from ...contract import Listing
from ...folder import NEEDS, OWN
from ...job import Job
from ...locks import Locks
from ...point_folder import PointFolder
from ...point_tree import Tree
from ...recipe import Recipe
from ...workspace import Workspace, outer_links
from . import kept_inputs

CHUNK_BYTES = 8 << 20
# One attempt: its task, and the point's name.
Run = tuple[str, str]


@dataclass(frozen=True)
class Spool:
    # The run folder's, so that any later driver finds what an earlier one left.
    identity: str

    @property
    def path(self) -> Path:
        return _locks(self.identity).file.parent

    def has_inputs(self, name: str) -> bool:
        kept_inputs.take_back(self.path / "inputs", self.identity)
        return store.Store(self.path / "inputs" / name).is_whole()

    def lacking_inputs(self, checksums: list[str]) -> list[str]:
        return sorted(set(checksums) - store.find(self.path / "inputs", checksums).keys())

    def receive_inputs(
        self, name: str, transfer: str, chunk: bytes, is_last: bool, listing: Listing | None
    ) -> None:
        """Take the next chunk of an archive. With a listing, that has only what `lacking_inputs` named."""
        archive = self.path / "inputs" / f"{transfer}.tar"
        archive.parent.mkdir(parents=True, exist_ok=True)
        with archive.open("a+b") as file:
            file.write(chunk)
            if not is_last:
                return
            if not listing:
                archives.unpack(file, archive.with_suffix(""))
        if listing:
            # A driver that has died may have left such a call running.
            with Locks(self.path / "locks").holding("the inputs", wait=True):
                if not self.has_inputs(name):
                    store.Store(archive.with_name(name)).fill(listing, str(archive), {})
        archive.unlink()
        if not listing:
            self._put_in_place(archive.with_suffix(""), name)

    def _put_in_place(self, unpacked: Path, name: str) -> None:
        # Otherwise a power cut could leave a set of empty files under a name that says it is whole.
        commits.flush_folder(unpacked)
        if not self.has_inputs(name):
            unpacked.rename(unpacked.with_name(name))

    def obstacle(self, recipe: Recipe, host: str, needs: str) -> Problem | None:
        """Get ready for the job, or say why this node cannot run it. `needs` is a set of inputs, if any."""
        stores = self.path / "inputs"
        if needs:
            (self.path / NEEDS).unlink(missing_ok=True)
            (self.path / NEEDS).symlink_to(stores / needs)
        try:
            shell.prepare(recipe.job, stores)
            needs_shell = recipe.job.setup or recipe.job.packages
            variables = shell.environment(recipe, stores) if needs_shell else {**os.environ, **recipe.env}
            shell.check(recipe, stores, variables, where=host)
        except Problem as problem:
            return problem
        return shared.obstacle()

    def install(self, job: Job) -> Problem | None:
        """Only the job's packages, ahead of its turn."""
        try:
            shell.prepare(job, self.path / "inputs")
        except Problem as problem:
            return problem
        return None

    def make_room(self, job: Job, task: str) -> None:
        """For a task's points. Their links `needs` lead through `.meshfleet`, which here is the spool."""
        (self.path / "runs" / task).mkdir(parents=True)
        if job.upstream:
            own = self.path / "runs" / task / "any" / outer_links(job)[NEEDS].removesuffix(NEEDS)
            with contextlib.suppress(FileExistsError):
                Path(os.path.normpath(own)).symlink_to(self.path)

    def survivors(self) -> dict[Run, bool]:
        """Each point that nobody has collected, and whether it still runs."""
        points = {run: self.point(*run) for run in self._uncollected()}
        return {run: point.locks.is_held(point.name) for run, point in points.items()}

    def discard(self, runs: list[Run]) -> None:
        for task, name in runs:
            # Renamed first, so that a half-removed result is never collected.
            with contextlib.suppress(FileNotFoundError):
                gone = self.point(task, name).path.rename(self.path / f"gone-{task}-{name}")
                shutil.rmtree(gone, ignore_errors=True)
        for folder in {self.path / "runs" / task for task, _ in runs}:
            with contextlib.suppress(OSError):
                if [path.name for path in folder.iterdir()] == [OWN]:
                    (folder / OWN).unlink()
                folder.rmdir()

    def stop(self, runs: list[Run] | None = None) -> None:
        """By default, all."""
        points = [self.point(*run) for run in runs or self._uncollected()]

        def have_ended() -> bool:
            stopping.end_strays(stopping.interrupt(points))
            return not any(point.locks.is_held(point.name) for point in points)

        wait_for(have_ended, 2 * stopping.GRACE_SECONDS)

    def remove_if_empty(self) -> None:
        if not self._uncollected():
            kept_inputs.keep(self.path / "inputs", self.identity)
            shutil.rmtree(self.path, ignore_errors=True)
            with contextlib.suppress(OSError):
                self.path.parent.rmdir()

    def point(self, task: str, name: str) -> PointFolder:
        return PointFolder(self.path / f"runs/{task}/{name}", f"{task}/{name}", _locks(self.identity))

    def workspace(self, job: Job, task: str, name: str) -> Workspace:
        return Workspace(self.point(task, name), job, self.path / "inputs")

    def _uncollected(self) -> list[Run]:
        return [(path.parent.name, path.name) for path in self.path.glob("runs/[!.]*/[!.]*")]


@functools.cache
def _locks(identity: str) -> Locks:
    """Finding the home for each point would take a tenth of its time."""
    return Locks(Path.home() / "batch" / identity / "locks")


def pack_folder(folder: Path, *, scratch: Path) -> Iterator[bytes]:
    tree = Tree(folder, folder)
    return pack(folder, (path for path, _ in tree.walk(tree.children())), scratch=scratch)


def pack(folder: Path, paths: Iterable[str], *, scratch: Path) -> Iterator[bytes]:
    return pack_files(((folder / path, path) for path in paths), scratch=scratch)


def pack_files(files: Iterable[tuple[Path, str]], *, scratch: Path) -> Iterator[bytes]:
    """Each comes with its name in the archive."""
    with buffer(scratch) as file:
        with tarfile.open(fileobj=file, mode="w") as archive:
            for path, name in files:
                archives.add(archive, path, name)
        file.seek(0)
        while chunk := file.read(CHUNK_BYTES):
            yield chunk


def buffer(scratch: Path) -> IO[bytes]:
    return tempfile.SpooledTemporaryFile(CHUNK_BYTES, dir=str(scratch))
