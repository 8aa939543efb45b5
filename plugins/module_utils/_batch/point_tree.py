"""A point's own copy of the job's files.

While it waits, a point's folder only has links to the stored files. It runs on real copies. When it has
ended, whatever it left as it was becomes a link again, so that only its output takes room.
"""

from __future__ import annotations

import contextlib
import filecmp
import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .disk import is_folder, remove

SCRATCH = ".meshfleet-copying"


@dataclass(frozen=True)
class Tree:
    """Paths in it are relative, and the same in the point's folder and in the store."""

    folder: Path
    store: Path

    def copy_in(self, paths: Iterable[str]) -> None:
        """Replace links with copies. What an earlier attempt wrote stays."""
        for path in paths:
            here, stored = self.folder / path, self.store / path
            if self.is_link(path) or self._is_cut_short(path):
                here.unlink()
            if not os.path.lexists(here):
                # So that a part of a file is never taken for what the point wrote.
                remove(self.folder / SCRATCH)
                _copy(str(stored), str(self.folder / SCRATCH))
                (self.folder / SCRATCH).rename(here)
            elif is_folder(here) and stored.is_dir():
                self.copy_in(self.children(path))

    def link(self, paths: Iterable[str]) -> None:
        for path in paths:
            here, stored = self.folder / path, self.store / path
            # A symbolic link takes a block of the disk, and a folder may have thousands of files.
            if "/" in path and stored.is_file():
                # The file may have as many links as it can, or the file system no hard links.
                with contextlib.suppress(OSError):
                    os.link(stored, here)
                    continue
            here.symlink_to(os.path.relpath(stored, here.parent))

    def take_out(self, paths: Iterable[str]) -> list[str]:
        """Remove the links, and the copies that are unchanged. Return the largest parts that went whole."""
        taken = [part for path in paths for part in self._unchanged(path)]
        for path in taken:
            remove(self.folder / path)
        return taken

    def walk(self, paths: Iterable[str]) -> Iterator[tuple[str, bool]]:
        """Every path at or below these, parents first, and whether it is a link to a stored file."""
        for path in paths:
            yield path, self.is_link(path)
            if is_folder(self.folder / path):
                yield from self.walk(f"{path}/{child.name}" for child in (self.folder / path).iterdir())

    def children(self, path: str = "") -> list[str]:
        """What the store has in one of its folders."""
        if not (self.store / path).is_dir():
            return []
        return sorted(f"{path}/{child.name}".lstrip("/") for child in (self.store / path).iterdir())

    def is_link(self, path: str) -> bool:
        """To this store or to an earlier one."""
        try:
            status = (self.folder / path).lstat()
        except FileNotFoundError:
            return False
        if stat.S_ISLNK(status.st_mode):
            target = os.path.normpath((self.folder / path).parent / (self.folder / path).readlink())
            return bool(re.fullmatch(f"{re.escape(str(self.store.parent))}/[^/]+/{re.escape(path)}", target))
        if not stat.S_ISREG(status.st_mode) or status.st_nlink == 1:
            return False
        candidates = (store / path for store in self._stores())
        return any(file.is_file() and os.path.samestat(file.stat(), status) for file in candidates)

    def _stores(self) -> Iterator[Path]:
        yield self.store
        yield from self.store.parent.glob("*")

    def _is_cut_short(self, path: str) -> bool:
        """A copy that a power cut left without its end. Had the point written it, its time would differ."""
        here, stored = self.folder / path, self.store / path
        if here.is_symlink() or not here.is_file() or not stored.is_file():
            return False
        return here.stat().st_mtime_ns == stored.stat().st_mtime_ns and not _same_bytes(here, stored)

    def _unchanged(self, path: str) -> list[str]:
        here, stored = self.folder / path, self.store / path
        if self.is_link(path):
            return [path]
        if not is_folder(here):
            return [path] if _is_untouched(here, stored) else []
        if not stored.is_dir():
            return []
        present = {f"{path}/{child.name}" for child in here.iterdir()}
        if f"{path}/__pycache__" in present and drop_bytecode(here / "__pycache__"):
            present.remove(f"{path}/__pycache__")
        parts = [part for child in present for part in self._unchanged(child)]
        is_whole = present == set(parts) == set(self.children(path))
        return [path] if is_whole else parts


def _copy(source: str, target: str) -> None:
    status = os.stat(source)  # noqa: PTH116 (paths cost as much as the calls)
    if stat.S_ISDIR(status.st_mode):
        os.mkdir(target, status.st_mode & 0o777)  # noqa: PTH102
        for name in os.listdir(source):  # noqa: PTH208
            _copy(f"{source}/{name}", f"{target}/{name}")
    else:
        shutil.copyfile(source, target)
        os.chmod(target, status.st_mode & 0o777 | 0o200)  # noqa: PTH101
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


def _is_untouched(copy: Path, stored: Path) -> bool:
    try:
        ours, theirs = copy.lstat(), stored.stat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    # Equal bytes are not enough: a file that was written anew is output.
    has_same_status = (ours.st_mode, ours.st_mtime_ns) == (theirs.st_mode | 0o200, theirs.st_mtime_ns)
    return has_same_status and _same_bytes(copy, stored)


def _same_bytes(one: Path, other: Path) -> bool:
    # Its cache goes by size and time, which every copy shares.
    filecmp.clear_cache()
    return filecmp.cmp(one, other, shallow=False)


def drop_bytecode(cache: Path) -> bool:
    """Python writes it beside every module that it imports. It is as large as the code, and is no output."""
    if not is_folder(cache) or any(file.suffix != ".pyc" for file in cache.iterdir()):
        return False
    shutil.rmtree(cache)
    return True
