"""Small steps on users' files."""

from __future__ import annotations

import contextlib
import ctypes
import itertools
import os
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path

from .._host.disk import flush

# statfs's numbers for ext4, XFS, Btrfs and overlayfs.
LOCAL = (0xEF53, 0x58465342, 0x9123683E, 0x794C7630)
_libc = ctypes.CDLL(None)


def is_local(folder: Path) -> bool:
    """Whether its file system writes names in their order, and can be written to the disk as a whole."""
    status = (ctypes.c_ulong * 32)()
    return bool(_libc.statfs(bytes(folder), status) == 0 and status[0] & 0xFFFFFFFF in LOCAL)


def is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def is_under(path: str, folders: Iterable[str]) -> bool:
    """As it is spelt, or once links are followed."""
    spellings = (f"{path}/", f"{os.path.realpath(path)}/")
    starts = tuple(f"{one}/" for folder in folders for one in (folder, os.path.realpath(folder)))
    return any(spelling.startswith(starts) for spelling in spellings)


def make_links_relative(folder: Path, names: Iterable[str]) -> None:
    """A link to `$PWD/best.ckpt` must hold wherever the folder goes."""
    paths = [folder / name for name in names]
    for path in paths:
        if is_folder(path):
            paths += path.iterdir()
        elif path.is_symlink():
            target = path.readlink()
            for start in filter(target.is_relative_to, {folder, folder.resolve()}):
                path.unlink()
                path.symlink_to(os.path.relpath(folder / target.relative_to(start), path.parent))


def read(path: str) -> bytes:
    """For small files, of which each point has several. A file object costs more than the calls."""
    descriptor, chunks = os.open(path, os.O_RDONLY), []
    try:
        while chunk := os.read(descriptor, 1 << 16):
            chunks.append(chunk)
    finally:
        os.close(descriptor)
    return b"".join(chunks)


def overwrite(path: str, content: bytes) -> None:
    """The start of a marker. It is not cut to length, which would make ext4 write it to the disk."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o666)
    try:
        os.write(descriptor, content)
    finally:
        os.close(descriptor)


def remove(path: Path) -> None:
    if is_folder(path):
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def unused(parent: Path, prefix: str) -> Path:
    paths = (parent / f"{prefix}{number}" for number in itertools.count(1))
    return next(path for path in paths if not os.path.lexists(path))


def flush_trees(paths: Iterable[Path]) -> None:
    """Write these files and folders to the disk, with all that is in them."""
    for path in paths:
        mode = path.lstat().st_mode
        # A program may leave a file that its owner cannot read.
        with contextlib.suppress(PermissionError):
            if stat.S_ISDIR(mode):
                flush_trees(path.iterdir())
            if stat.S_ISDIR(mode) or stat.S_ISREG(mode):
                flush(path)
