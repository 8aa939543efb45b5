"""What runs on a Ray node. Points run in its spool, and stay there until the driver has their results."""

from __future__ import annotations

import contextlib
import functools
import os
import shutil
import tarfile
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from ...._host.host import wait_for
from ...._host.problem import Problem
from ... import archives, disk, shell, stopping
from ...job import Job
from ...locks import Locks, wait_on_host
from ...point_folder import LOG, PointFolder
from ...point_tree import Tree
from ...recipe import Recipe
from ...runner import Runner
from ...workspace import Workspace

CHUNK_BYTES = 8 << 20
HOST_LABEL = "meshfleet/host"
LOG_SECONDS = 1


@dataclass(frozen=True)
class Logged:
    """What a running point has added to its log."""

    text: bytes


@dataclass(frozen=True)
class Ended:
    """Comes after the last chunk of a point's output. No code means that it was interrupted."""

    code: int | None
    # The inputs that it left as they were, which the run folder has already.
    unchanged: list[str]


@dataclass(frozen=True)
class Spool:
    # The run folder's, so that any later driver finds what an earlier one left.
    identity: str

    @property
    def path(self) -> Path:
        return Path.home() / "batch" / self.identity

    def has_inputs(self, name: str) -> bool:
        return (self.path / "inputs" / name).is_dir()

    def receive_inputs(self, name: str, token: str, chunk: bytes | None) -> None:
        """Take the next chunk of an archive; None ends it."""
        archive = self.path / "inputs" / f"{token}.tar"
        archive.parent.mkdir(parents=True, exist_ok=True)
        with archive.open("a+b") as file:
            if chunk is not None:
                file.write(chunk)
                return
            archives.unpack(file, archive.with_suffix(""))
        archive.unlink()
        # Otherwise a power cut could leave a set of empty files under a name that says it is whole.
        disk.flush_trees([archive.with_suffix("")])
        if not self.has_inputs(name):
            archive.with_suffix("").rename(archive.with_name(name))

    def obstacle(self, recipe: Recipe) -> Problem | None:
        """Why this node cannot run the job."""
        stores = self.path / "inputs"
        try:
            shell.prepare(recipe.job, stores)
            needs_shell = recipe.job.setup or recipe.job.packages
            variables = shell.environment(recipe, stores) if needs_shell else {**os.environ, **recipe.env}
            shell.check(recipe, stores, variables, where=_this_host())
        except Problem as problem:
            return problem
        return None

    def uncollected(self) -> list[tuple[str, str]]:
        """The submission and name of each point that is running here, or that nobody has collected."""
        return [(path.parent.name, path.name) for path in self.path.glob("runs/*/*")]

    def survivors(self) -> dict[tuple[str, str], bool]:
        """Whether each uncollected point still runs."""
        points = {entry: self._point(*entry) for entry in self.uncollected()}
        return {entry: point.locks.is_held(point.name) for entry, point in points.items()}

    def run(self, recipe: Recipe, token: str, umask: int) -> Iterator[Any]:
        work = self._workspace(recipe.job, token, recipe.point.name)
        yield _this_host()
        with _gpus_to_ourselves() as gpu_locks:
            work.point.path.mkdir(parents=True)
            lock = work.point.locks.take(work.point.name)
            assert lock, "a submission sends a point once"
            try:
                with _masked(umask):
                    work.fill_in(recipe.files)
                runner = _runner()
                runner.start(recipe, work, token, [lock.descriptor, *gpu_locks], {}, umask)
            finally:
                # The point runs on if Ray drops this task.
                lock.leave_to_child()
        try:
            yield from _follow(work.point, runner.wait)
        except BaseException:
            runner.close()
            raise
        yield from self._output(work)

    def collect(self, job: Job, token: str, name: str) -> Iterator[Any]:
        work = self._workspace(job, token, name)
        point = work.point

        def has_ended() -> bool:
            return point.exit_code() is not None or not point.locks.is_held(point.name)

        yield _this_host()
        yield from _follow(point, functools.partial(wait_for, has_ended))
        if point.exit_code() is None:
            stopping.end_strays([point])
        yield from self._output(work)

    def discard(self, token: str, name: str) -> None:
        # Renamed first, so that a half-removed result is never collected.
        with contextlib.suppress(FileNotFoundError):
            gone = self._point(token, name).path.rename(self.path / f"gone-{token}-{name}")
            shutil.rmtree(gone, ignore_errors=True)

    def stop(self) -> None:
        points = [self._point(*entry) for entry in self.uncollected()]

        def have_ended() -> bool:
            stopping.end_strays(stopping.interrupt(points))
            return not any(point.locks.is_held(point.name) for point in points)

        wait_for(have_ended, 2 * stopping.GRACE_SECONDS)

    def remove_if_empty(self) -> None:
        if not self.uncollected():
            shutil.rmtree(self.path, ignore_errors=True)
            with contextlib.suppress(OSError):
                self.path.parent.rmdir()

    def _point(self, token: str, name: str) -> PointFolder:
        return PointFolder(self.path / "runs" / token / name, f"{token}/{name}", Locks(self.path / "locks"))

    def _workspace(self, job: Job, token: str, name: str) -> Workspace:
        return Workspace(self._point(token, name), job, self.path / "inputs")

    def _output(self, work: Workspace) -> Iterator[Any]:
        found = dict(work.tree.walk(work.contents()))
        yield from pack(work.point.path, (path for path in found if not found[path]), scratch=self.path)
        yield Ended(work.point.exit_code(), [path for path in found if found[path]])


@functools.cache
def _runner() -> Runner:
    """A worker runs one task at a time."""
    return Runner()


def _this_host() -> str:
    import ray

    return str(ray.get_runtime_context().get_node_labels()[HOST_LABEL])


@contextlib.contextmanager
def _gpus_to_ourselves() -> Iterator[list[int]]:
    """Ray takes a GPU for free once a task is gone, but the task's point may have outlived it."""
    import ray

    with contextlib.ExitStack() as held:
        mutexes = (
            wait_on_host([f"ray-gpu-{os.getuid()}-{gpu}"]) for gpu in sorted(map(str, ray.get_gpu_ids()))
        )
        yield [held.enter_context(mutex).fileno() for mutex in mutexes if mutex]


@contextlib.contextmanager
def _masked(umask: int) -> Iterator[None]:
    before = os.umask(umask)
    try:
        yield
    finally:
        os.umask(before)


def _follow(point: PointFolder, wait: Callable[[float], bool]) -> Iterator[Logged]:
    """Until `wait` says that the point has ended. The whole log then travels with the output."""
    position = 0
    while not wait(LOG_SECONDS):
        text = b""
        with contextlib.suppress(OSError), (point.path / LOG).open("rb") as log:
            log.seek(position)
            text = log.read(CHUNK_BYTES)
        if text:
            position += len(text)
            yield Logged(text)


def pack_store(store: Path, *, scratch: Path) -> Iterator[bytes]:
    tree = Tree(store, store)
    return pack(store, (path for path, _ in tree.walk(tree.children())), scratch=scratch)


def pack(folder: Path, paths: Iterable[str], *, scratch: Path) -> Iterator[bytes]:
    with buffer(scratch) as file:
        with tarfile.open(fileobj=file, mode="w") as archive:
            for path in paths:
                archives.add(archive, folder / path, path)
        file.seek(0)
        while chunk := file.read(CHUNK_BYTES):
            yield chunk


def buffer(scratch: Path) -> IO[bytes]:
    return tempfile.SpooledTemporaryFile(CHUNK_BYTES, dir=str(scratch))
