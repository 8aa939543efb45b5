"""What runs on a Ray node. Points run in its spool, and stay there until the driver has their results."""

from __future__ import annotations

import contextlib
import os
import shutil
import tarfile
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from .._host.host import wait_for
from .._host.problem import Problem
from . import shell
from .folder import staged_names
from .locks import Locks
from .point_folder import PREFIX, PointFolder
from .recipe import Recipe

CHUNK_BYTES = 8 << 20
HOST_LABEL = "meshfleet/host"


@dataclass(frozen=True)
class Ended:
    """Comes after the last chunk of a point's output. No code means that it was interrupted."""

    code: int | None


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
            unpack(file, archive.with_suffix(""))
        archive.unlink()
        if not self.has_inputs(name):
            archive.with_suffix("").rename(archive.with_name(name))

    def obstacle(self, recipe: Recipe) -> dict[str, str] | None:
        """Why this node cannot run the job."""
        try:
            variables = shell.environment(recipe) if recipe.job.setup else {**os.environ, **recipe.env}
            shell.check(recipe, self.path / "inputs" / recipe.job.inputs, variables, where=_this_host())
        except Problem as problem:
            return problem.as_dict()
        return None

    def kept(self) -> list[tuple[str, str]]:
        """The submission and name of each point that is running here, or that nobody has collected."""
        return [(path.parent.name, path.name) for path in self.path.glob("runs/*/*")]

    def run(self, recipe: Recipe, token: str) -> Iterator[Any]:
        job, point = recipe.job, self._point(token, recipe.point.name)
        point.path.mkdir(parents=True)
        with point.locks.holding(point.name) as lock:
            assert lock, "a submission sends a point once"
            for name, text in recipe.files.items():
                (point.path / name).write_bytes(text.encode())
            inputs = {name: str(self.path / "inputs" / job.inputs / name) for name in job.input_names}
            for name, target in {**inputs, **job.links}.items():
                (point.path / name).symlink_to(target)
            yield _this_host()
            shell.run(recipe, point, lock, token, {})
        yield from self._output(point, staged_names(job))

    def collect(self, token: str, name: str, staged: Collection[str]) -> Iterator[Any]:
        point = self._point(token, name)
        yield _this_host()
        wait_for(lambda: point.exit_code() is not None or not point.locks.is_held(point.name), float("inf"))
        yield from self._output(point, staged)

    def discard(self, token: str, name: str) -> None:
        # Renamed first, so that a half-removed result is never collected.
        with contextlib.suppress(FileNotFoundError):
            gone = self._point(token, name).path.rename(self.path / f"gone-{token}-{name}")
            shutil.rmtree(gone, ignore_errors=True)

    def stop(self) -> None:
        shell.stop([self._point(*entry) for entry in self.kept()])

    def remove_if_empty(self) -> None:
        if not self.kept():
            shutil.rmtree(self.path, ignore_errors=True)
            with contextlib.suppress(OSError):
                self.path.parent.rmdir()

    def _point(self, token: str, name: str) -> PointFolder:
        return PointFolder(self.path / "runs" / token / name, f"{token}/{name}", Locks(self.path / "locks"))

    def _output(self, point: PointFolder, staged: Collection[str]) -> Iterator[Any]:
        made = [name for name in point.entries() if name not in staged and not name.startswith(PREFIX)]
        yield from pack(point.path, made, scratch=self.path)
        yield Ended(point.exit_code())


def _this_host() -> str:
    import ray

    return str(ray.get_runtime_context().get_node_labels()[HOST_LABEL])


def pack(folder: Path, names: Collection[str], *, scratch: Path) -> Iterator[bytes]:
    with buffer(scratch) as file:
        with tarfile.open(fileobj=file, mode="w") as archive:
            for name in names:
                archive.add(folder / name, name)
        file.seek(0)
        while chunk := file.read(CHUNK_BYTES):
            yield chunk


def unpack(file: IO[bytes], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    file.seek(0)
    with tarfile.open(fileobj=file) as archive:
        # Nodes run our code and we theirs, so there is nothing to filter, and a result may hold any link.
        archive.extraction_filter = lambda member, _: member
        archive.extractall(folder)


def buffer(scratch: Path) -> IO[bytes]:
    return tempfile.SpooledTemporaryFile(CHUNK_BYTES, dir=str(scratch))
