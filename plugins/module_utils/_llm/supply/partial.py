"""A file that is arriving, in pieces that several streams fill. It gets its name only once it is checked."""

from __future__ import annotations

import hashlib
import json
import os
import threading
import time
from pathlib import Path
from typing import Any

from ..._host import disk
from .job import Item

# One request asks for at most one piece.
PIECE_BYTES = 64 << 20
BLOCK_BYTES = 1 << 20
VERSION = 1


class Digest:
    """A file's SHA-256, and whether the file is the one that an item names."""

    def __init__(self, item: Item) -> None:
        self._item, self._sha256 = item, hashlib.sha256()
        self._git: Any = hashlib.sha1(b"blob %d\0" % item.size) if item.git_sha1 else None
        self.length = 0

    def update(self, block: bytes) -> None:
        self._sha256.update(block)
        if self._git:
            self._git.update(block)
        self.length += len(block)

    @property
    def sha256(self) -> str:
        return self._sha256.hexdigest()

    @property
    def is_right(self) -> bool:
        item = self._item
        is_named = not self._git or self._git.hexdigest() == item.git_sha1
        return self.length == item.size and is_named and item.sha256 in (None, self.sha256)


def part_of(file: Path) -> Path:
    return file.with_name(f"{file.name}.part")


def pieces_of(file: Path) -> Path:
    return file.with_name(f"{file.name}.pieces")


def discard(file: Path) -> None:
    part_of(file).unlink(missing_ok=True)
    pieces_of(file).unlink(missing_ok=True)


def kept_lengths(item: Item) -> list[int]:
    """How much of each piece an earlier run left."""
    file, starts = Path(item.path), range(0, item.size, PIECE_BYTES)
    try:
        status = part_of(file).stat()
        # A power cut may have left holes in it, and without a checksum nothing would show them.
        if status.st_size > item.size or not (item.is_checkable or status.st_mtime > _boot_time()):
            return [0] * len(starts)
        lengths = [max(0, min(PIECE_BYTES, status.st_size - start)) for start in starts]
        # Without a list of pieces, it was written from its start.
        if pieces_of(file).exists():
            stored = json.loads(pieces_of(file).read_bytes())
            form = stored["version"], stored["piece_bytes"], len(stored["lengths"])
            if form != (VERSION, PIECE_BYTES, len(starts)):
                return [0] * len(starts)
            lengths = list(map(min, lengths, stored["lengths"]))
        return lengths
    except (OSError, ValueError, KeyError, TypeError):
        return [0] * len(starts)


class Partial:
    def __init__(self, item: Item) -> None:
        self.item, self.file = item, Path(item.path)
        self.digest = Digest(item)
        self._lengths = kept_lengths(item)
        self._changed = threading.Condition()
        self._descriptor = -1
        self.is_complete = self.has_failed = False

    @property
    def received_bytes(self) -> int:
        return sum(self._lengths)

    @property
    def sha256(self) -> str | None:
        return self.digest.sha256 if self.is_complete else None

    @property
    def pieces(self) -> range:
        return range(len(self._lengths))

    def open(self) -> None:
        self.save()
        self._descriptor = os.open(part_of(self.file), os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o644)
        if not self.received_bytes:
            os.ftruncate(self._descriptor, 0)

    def missing(self, piece: int) -> tuple[int, int] | None:
        start, end = (
            piece * PIECE_BYTES + self._lengths[piece],
            min((piece + 1) * PIECE_BYTES, self.item.size),
        )
        return (start, end) if start < end else None

    def write(self, offset: int, block: bytes) -> None:
        """`offset` is at most where its piece's content ends."""
        rest = memoryview(block)
        while rest:
            piece, within = divmod(offset, PIECE_BYTES)
            count = os.pwrite(self._descriptor, rest[: PIECE_BYTES - within], offset)
            self._lengths[piece] = max(self._lengths[piece], within + count)
            offset, rest = offset + count, rest[count:]
            if not self.missing(piece):
                with self._changed:
                    self._changed.notify_all()

    def hash_on(self) -> bool:
        """Hash the next bytes, while they are still in the page cache. Returns whether there were any."""
        offset = self.digest.length
        if count := min(self._ready(offset), 16 * BLOCK_BYTES):
            for start in range(offset, offset + count, BLOCK_BYTES):
                self.digest.update(
                    os.pread(self._descriptor, min(BLOCK_BYTES, offset + count - start), start)
                )
        return self.digest.length > offset

    def await_bytes(self, offset: int, seconds: float, *, checked: bool) -> tuple[Path, int]:
        """Where the file is, and how much there is from `offset`: the piece's rest, or what came in time."""
        # Without a checksum of its own, the next host needs ours.
        is_early = self.item.is_checkable and not checked

        def is_over() -> bool:
            has_piece = is_early and not self.missing(offset // PIECE_BYTES)
            return self.has_failed or self.is_complete or has_piece

        with self._changed:
            self._changed.wait_for(is_over, seconds)
            if self.is_complete:
                return self.file, self._ready(offset)
            return part_of(self.file), self._ready(offset) if is_early else 0

    def save(self) -> None:
        stored = {"version": VERSION, "piece_bytes": PIECE_BYTES, "lengths": self._lengths}
        # A list that a kill cut short costs the part, and so it is replaced whole.
        scratch = part_of(pieces_of(self.file))
        scratch.write_text(json.dumps(stored))
        scratch.replace(pieces_of(self.file))

    def restart(self) -> None:
        self._lengths, self.digest = [0] * len(self._lengths), Digest(self.item)
        self.save()

    def complete(self) -> None:
        os.fsync(self._descriptor)
        with self._changed:
            part_of(self.file).rename(self.file)
            self.is_complete = True
            self._changed.notify_all()
        disk.flush(self.file.parent)

    def close(self) -> None:
        with self._changed:
            self.has_failed = not self.is_complete
            self._changed.notify_all()
        if self._descriptor >= 0:
            os.close(self._descriptor)
        if self.is_complete or not self.received_bytes:
            discard(self.file)
        else:
            self.save()

    def _ready(self, offset: int) -> int:
        piece, within = divmod(offset, PIECE_BYTES)
        return max(0, self._lengths[piece] - within) if offset < self.item.size else 0


def _boot_time() -> float:
    return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
