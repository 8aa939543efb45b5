"""A job's input files. Each set is stored once and never changed, so a point keeps the files it ran with."""

from __future__ import annotations

import functools
import os
import shutil
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from .._host.digests import digest, file_sha256
from .._host.problem import Problem
from . import folder as files
from .folder import RunFolder
from .job import Request

MOST_BYTES, MOST_FILES = 1 << 30, 20_000
SKIPPED = ("__pycache__", ".git")


@dataclass(frozen=True)
class InputSet:
    # What `describe` says of each name.
    entries: dict[str, dict[str, Any]]
    # Links' targets, and the checksums of data that stays where it is.
    in_place: dict[str, str]
    # Those checksums by path, with the size and time for which they hold.
    cache: dict[str, list[Any]]

    @functools.cached_property
    def name(self) -> str:
        return digest([sorted((name, sorted(e.items())) for name, e in self.entries.items()), self.checksums])

    @functools.cached_property
    def checksums(self) -> dict[str, str]:
        stored = {name: entry["sha256"] for name, entry in self.entries.items()}
        return dict(sorted({**stored, **self.in_place}.items()))

    @property
    def top_names(self) -> list[str]:
        return sorted({PurePosixPath(name).parts[0] for name in self.entries})

    def changed_since(self, folder: RunFolder, earlier: str) -> list[str]:
        """An input that only one of the sets has is no change: a point cannot have used both ways."""
        before = files.load(folder.inputs / f"{earlier}.json").get("checksums", {})
        return [name for name, checksum in self.checksums.items() if before.get(name, checksum) != checksum]

    def is_stored(self, folder: RunFolder) -> bool:
        return (folder.inputs / self.name).is_dir()

    def store(self, folder: RunFolder, request: Request, archive: str | None) -> None:
        if self.cache != _cached(folder):
            files.save(folder.own / "checksums.json", {"files": self.cache})
        if self.is_stored(folder):
            return
        scratch = folder.inputs / "new"
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(parents=True)
        if request.sent and archive:
            with zipfile.ZipFile(archive) as sent:
                sent.extractall(scratch)
        for name, path in request.copied.items():
            for relative, file in walk(Path(path)):
                (scratch / name / relative).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, scratch / name / relative)
        for name, entry in self.entries.items():
            if describe(scratch / name)["sha256"] != entry["sha256"]:
                raise Problem(f"The input {name} changed while it was being copied.", "Run this again.")
            # Every point links to these, so none may write to them.
            for relative, file in walk(scratch / name):
                file.chmod(0o555 if relative in entry["executable"] else 0o444)
        files.save(folder.inputs / f"{self.name}.json", {"checksums": self.checksums})
        scratch.rename(folder.inputs / self.name)


def survey(folder: RunFolder, request: Request) -> InputSet:
    job, known, cache = request.job, _cached(folder), dict[str, list[Any]]()
    for path in map(Path, {*job.links.values(), *job.needs}):
        if path.is_file():
            status = path.stat()
            stamp, earlier = [status.st_size, status.st_mtime_ns], known.get(str(path), [])
            cache[str(path)] = earlier if earlier[:2] == stamp else [*stamp, file_sha256(path)]
    return InputSet(
        {**request.sent, **{name: describe(Path(path)) for name, path in request.copied.items()}},
        {
            **{f"the link {name}": target for name, target in job.links.items()},
            **{path: entry[2] for path, entry in cache.items()},
        },
        cache,
    )


def describe(path: Path) -> dict[str, Any]:
    """The checksum of a file or of a whole folder, and which of its files can be run."""
    found = walk(path)
    checksums = [(relative, file_sha256(file)) for relative, file in found]
    return {
        "sha256": digest(checksums) if path.is_dir() else checksums[0][1],
        "executable": [relative for relative, file in found if file.stat().st_mode & 0o100],
    }


def walk(path: Path) -> list[tuple[str, Path]]:
    """The files at or below a path, each with its relative name."""
    found, size = [], 0
    for file in _files(path):
        found.append((file.relative_to(path).as_posix(), file))
        size += file.stat().st_size
        if size > MOST_BYTES or len(found) > MOST_FILES:
            raise Problem(
                f"The input {path} has more than {MOST_BYTES >> 30} GiB or {MOST_FILES:,} files.",
                "Put it on the host, and name it under `links`.",
            )
    if not found:
        raise Problem(f"The input {path} is missing, or has no files.", "Correct its path under `files`.")
    return sorted(found)


def _files(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    for parent, folders, names in os.walk(path, followlinks=True):
        # A run folder inside an input would change that input with every result.
        folders[:] = [n for n in folders if n not in SKIPPED and not Path(parent, n, files.OWN).exists()]
        yield from (file for name in names if (file := Path(parent, name)).is_file())


def _cached(folder: RunFolder) -> dict[str, list[Any]]:
    return dict(files.load(folder.own / "checksums.json").get("files", {}))
