"""Tar archives, for files on their way between the controller, the batch host and Ray's nodes."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import stat
import tarfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import IO

from .._host.problem import Problem


def add(archive: tarfile.TarFile, path: Path, name: str) -> int:
    """Add one file, link or folder, without what is in that. Return its size."""
    member = _member(path, name)
    if member and member.isfile():
        with path.open("rb") as file:
            archive.addfile(member, file)
    elif member:
        archive.addfile(member)
    return member.size if member else 0


class Stream:
    """An archive of which any stretch can be written without reading what comes before."""

    def __init__(self, files: Iterable[tuple[Path, str]]) -> None:
        """`files` are paths, each with its name in the archive."""
        self._pieces: list[tuple[bytes | Path, int]] = []
        for path, name in files:
            if member := _member(path, name):
                header, padding = member.tobuf(), bytes(-member.size % tarfile.BLOCKSIZE)
                self._pieces += [(header, len(header)), (path, member.size), (padding, len(padding))]
        self._pieces.append((bytes(tarfile.RECORDSIZE), tarfile.RECORDSIZE))
        self.size = sum(size for _, size in self._pieces)

    @property
    def checksum(self) -> str:
        """Of the names, sizes, modes and times."""
        return hashlib.sha256(
            b"".join(piece for piece, _ in self._pieces if isinstance(piece, bytes))
        ).hexdigest()

    def write(self, file: IO[bytes], start: int, stop: int) -> None:
        position = 0
        for piece, size in self._pieces:
            first, last = max(start - position, 0), min(stop - position, size)
            position += size
            if first < last and isinstance(piece, bytes):
                file.write(piece[first:last])
            elif first < last and isinstance(piece, Path):
                _copy_stretch(piece, file, first, last - first)


def _copy_stretch(path: Path, target: IO[bytes], offset: int, size: int) -> None:
    with path.open("rb") as source:
        source.seek(offset)
        while size:
            if not (block := source.read(min(size, 1 << 20))):
                raise OSError(f"{path} shrank while it was being read")
            size -= target.write(block)


def _member(path: Path, name: str) -> tarfile.TarInfo | None:
    """None for what an archive does not carry, such as a socket."""
    status, member = path.lstat(), tarfile.TarInfo(name)
    member.mode, member.mtime = status.st_mode & 0o777, int(status.st_mtime)
    if stat.S_ISREG(status.st_mode):
        member.size = status.st_size
    elif stat.S_ISLNK(status.st_mode):
        member.type, member.linkname = tarfile.SYMTYPE, str(path.readlink())
    elif stat.S_ISDIR(status.st_mode):
        member.type, member.mode = tarfile.DIRTYPE, member.mode | 0o700
    else:
        return None
    return member


@contextlib.contextmanager
def copier(path: str | None) -> Iterator[Callable[[str, Path], None]]:
    """Yields a function that copies a file out of the archive, if that has it."""
    with contextlib.ExitStack() as stack:
        archive = stack.enter_context(tarfile.open(path, "r:")) if path else None
        members = {member.name: member for member in archive or () if member.isfile()}

        def copy(name: str, target: Path) -> None:
            if archive and name in members and (source := archive.extractfile(members[name])):
                with target.open("wb") as file:
                    shutil.copyfileobj(source, file)

        yield copy


def write_files(files: Mapping[str, tuple[int, int, bytes]], folder: Path) -> None:
    """New files at the top of a folder. Each has its mode, its time in nanoseconds, and its content."""
    for name, (mode, moment, content) in files.items():
        if "/" in name:
            raise Problem(f"A node has sent {name}, which is not a file of its own.", "Report it.")
        with os.fdopen(
            os.open(f"{folder}/{name}", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb"
        ) as file:
            file.write(content)
            file.flush()
            os.fchmod(file.fileno(), mode & 0o777)
            os.utime(file.fileno(), ns=(moment, moment))


def unpack(file: IO[bytes], folder: Path) -> None:
    """Into a new folder. A link may lead anywhere, so nothing is written through one."""
    folder.mkdir(exist_ok=True)
    file.seek(0)
    with tarfile.open(fileobj=file, mode="r:") as archive:
        links: set[PurePosixPath] = set()
        for member in archive:
            path = PurePosixPath(member.name)
            is_inside = not path.is_absolute() and ".." not in path.parts
            is_plain = member.isfile() or member.isdir() or member.issym()
            if not is_inside or not is_plain or (links and links.intersection([path, *path.parents])):
                raise Problem(
                    f"An archive holds {member.name}, which is not a file of its own.", "Report it."
                )
            if member.issym():
                links.add(path)
            member.mode, member.uid, member.gid = member.mode & 0o777, os.getuid(), -1
        # The filters of newer Pythons would refuse links and alter modes.
        archive.extraction_filter = lambda member, _: member
        archive.extractall(folder, numeric_owner=True)
