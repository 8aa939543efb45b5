"""The large tensors that a worker keeps on disk.

llama.cpp writes each in place, and later loads whatever it finds under that name. After a kill, a power cut
or a full disk, that is a part of the tensor. So a file counts only if it has the checksum of one of the
model's tensors. Its name is a checksum too, but of a kind that Python computes a hundred times slower.
"""

from __future__ import annotations

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .._host.digests import file_sha256


def checksums(cache: Path) -> dict[Path, str | None]:
    """Each file's SHA-256, or None if the disk cannot give it back."""
    files = _files(cache)
    with ThreadPoolExecutor(max_workers=4) as pool:
        return dict(zip(files, pool.map(_checksum, files)))


def remove_damaged(cache: Path, tensors: Collection[str]) -> list[Path]:
    """`tensors` are the checksums of the model's. Returns what was removed."""
    damaged = [file for file, checksum in checksums(cache).items() if checksum not in tensors]
    for file in damaged:
        file.unlink()
    return damaged


def size(cache: Path) -> int:
    return sum(file.stat().st_size for file in _files(cache))


def _files(cache: Path) -> list[Path]:
    try:
        return sorted(file for file in (cache / "rpc").iterdir() if file.is_file())
    except FileNotFoundError:
        return []


def _checksum(file: Path) -> str | None:
    try:
        return file_sha256(file)
    except OSError:
        return None
