"""A host's record of each of a model's files: its checksum, and those of its large tensors."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .._host.changes import Changes
from .._host.digests import digest
from .._host.messages import Message
from . import layout

# A worker caches only tensors above this size.
CACHED_ABOVE_BYTES = 10 << 20
BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class Checksum(Message):
    sha256: str
    # The file's stamp when the checksum was taken.
    stamp: str | None


@dataclass(frozen=True)
class Record(Checksum):
    path: str
    tensors: list[str]
    # The URL or path that it came from.
    source: str | None = None


def stamp(file: Path) -> str | None:
    """Changes when the file is written or replaced."""
    if not file.exists():
        return None
    status = file.stat()
    return f"{status.st_size}:{status.st_mtime_ns}"


def load(file: Path) -> Record | None:
    return Record(**found) if (found := layout.load(_record_of(file))) else None


def records() -> list[Record]:
    return [Record(**layout.load(file)) for file in sorted(layout.CHECKSUMS.glob("*.json"))]


def forget(changes: Changes, file: Path) -> None:
    changes.remove(_record_of(file))


def is_current(file: Path) -> bool:
    record = load(file)
    return record is not None and record.stamp == stamp(file)


def store(
    changes: Changes, file: Path, checksum: Checksum, spans: Iterable[Sequence[int]], source: str
) -> None:
    """A span is a tensor's offset and size."""
    tensors = [_span_sha256(file, offset, size) for offset, size in spans]
    record = Record(checksum.sha256, checksum.stamp, str(file), tensors, source)
    changes.file(_record_of(file), layout.dump(vars(record)).encode())


def tensors(paths: Iterable[str]) -> list[str]:
    records = (load(Path(path)) for path in paths)
    return [checksum for record in records if record for checksum in record.tensors]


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
