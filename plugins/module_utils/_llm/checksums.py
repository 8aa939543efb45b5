"""The leader's record of each of a model's files: its checksum, and those of its large tensors."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from .._host.changes import Changes
from .._host.digests import digest
from . import layout

# A worker caches only tensors above this size.
CACHED_ABOVE_BYTES = 10 << 20
BLOCK_BYTES = 1 << 20


def stamp(file: Path) -> str | None:
    """Changes when the file is written or replaced."""
    if not file.exists():
        return None
    status = file.stat()
    return f"{status.st_size}:{status.st_mtime_ns}"


def load(file: Path) -> dict[str, Any]:
    """The file's `sha256`, its `stamp` at that time, and `tensors`. Empty if it has no record."""
    return layout.load(_record_of(file))


def is_current(file: Path) -> bool:
    record = load(file)
    return bool(record) and record["stamp"] == stamp(file)


def store(changes: Changes, file: Path, checked: dict[str, str], spans: Iterable[Sequence[int]]) -> None:
    """`checked` has the file's `sha256` and `stamp`. A span is a tensor's offset and size."""
    tensors = [_span_sha256(file, offset, size) for offset, size in spans]
    changes.file(_record_of(file), layout.dump({**checked, "path": str(file), "tensors": tensors}).encode())


def tensors(paths: Iterable[str]) -> list[str]:
    return [checksum for path in paths for checksum in load(Path(path)).get("tensors", [])]


def _record_of(file: Path) -> Path:
    return layout.CHECKSUMS / f"{digest(str(file))}.json"


def _span_sha256(file: Path, offset: int, size: int) -> str:
    checksum = hashlib.sha256()
    with file.open("rb") as content:
        content.seek(offset)
        while block := content.read(min(size, BLOCK_BYTES)):
            checksum.update(block)
            size -= len(block)
    return checksum.hexdigest()
