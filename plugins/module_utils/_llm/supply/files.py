"""Models' files in a host's store: finding those that need not travel, and recording those that have."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..._host import disk
from ..._host.changes import Changes
from ..._host.digests import file_sha256
from ..._host.problem import Problem
from .. import checksums, layout
from ..checksums import Checksum
from . import hub_cache, partial
from .contract import Recording
from .job import Item

FILES_AT_ONCE = 8
# So that each copy's check of the room counts the copies before it.
_copying = threading.Lock()


def is_ours(file: Path) -> bool:
    return file.is_relative_to(layout.MODELS)


def gather(changes: Changes, items: list[Item], caches: list[Path]) -> dict[str, Checksum]:
    """The checksums of the items that the host has in its store, in place, or in a hub's cache."""
    with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
        found = pool.map(lambda item: _gather(changes, item, caches), items)
        return {item.name: checksum for item, checksum in zip(items, found) if checksum}


def lacking_bytes(items: list[Item]) -> int:
    return sum(item.size - sum(partial.kept_lengths(item)) for item in items)


def move_in(sent: Path, item: Item) -> None:
    part = partial.part_of(Path(item.path))
    shutil.move(sent, part, shutil.copyfile)
    if not _sha256_if_right(part, item):
        part.unlink()
        raise Problem(f"{item.source} arrived damaged, or changed on the way.", "Run this again.")
    os.chown(part, os.geteuid(), os.getegid())
    _name(part, item)


def record(changes: Changes, recording: Recording) -> None:
    """A file in the store has its name only once it is checked."""
    item, file = recording.item, Path(recording.item.path)
    checksum = recording.checksum or Checksum(item.sha256 or file_sha256(file), checksums.stamp(file))
    checksums.store(changes, file, checksum, recording.spans or [], item.source)


def _gather(changes: Changes, item: Item, caches: list[Path]) -> Checksum | None:
    file = Path(item.path)
    stamp, known = checksums.stamp(file), checksums.load(file)
    if known and stamp and known.stamp == stamp and item.stamp in (None, stamp):
        return Checksum(known.sha256, stamp)
    if not is_ours(file):
        return _check_users_own(changes, item)
    candidates = hub_cache.candidates(item, caches)
    if changes.check_mode:
        is_there = candidates or (stamp and file.stat().st_size == item.size)
        return _unread(changes, item) if is_there else None
    sha256 = _sha256_if_right(file, item)
    # Where a hub gives no checksum, the first one that we took counts.
    if not sha256 or (known and not item.is_checkable and known.sha256 != sha256):
        sha256 = next(filter(None, (_take(changes, blob, item) for blob in candidates)), None)
    return Checksum(sha256, checksums.stamp(file)) if sha256 else None


def _check_users_own(changes: Changes, item: Item) -> Checksum:
    file = Path(item.path)
    stamp = checksums.stamp(file)
    if not stamp or file.stat().st_size != item.size or item.stamp not in (None, stamp):
        raise Problem(f"{file} has changed since it was read.", "Run this again.")
    return _unread(changes, item) if changes.check_mode else Checksum(file_sha256(file), stamp)


def _unread(changes: Changes, item: Item) -> Checksum:
    """Check mode takes a file of the right size for sound."""
    changes.note(item.path, "", f"the checksums of {item.source}")
    return Checksum(item.sha256 or "", None)


def _take(changes: Changes, blob: Path, item: Item) -> str | None:
    """Link a cache's file, or copy it if the service could not read it through a mount."""
    if not (sha256 := _sha256_if_right(blob, item)):
        return None
    file = Path(item.path)
    partial.discard(file)
    file.unlink(missing_ok=True)
    if blob.stat().st_mode & stat.S_IROTH:
        changes.note(file, "", f"a link to {blob}")
        file.symlink_to(blob)
        return sha256
    changes.note(file, "", f"a copy of {blob}")
    part = partial.part_of(file)
    with _copying:
        disk.require_room(layout.MODELS, item.size, f"A copy of {blob}, which others may not read,")
        part.touch(0o600)
        shutil.copyfile(blob, part)
    # The cache's owner could have changed it meanwhile.
    if _sha256_if_right(part, item) != sha256:
        part.unlink()
        return None
    _name(part, item)
    return sha256


def _name(part: Path, item: Item) -> None:
    part.chmod(0o644)
    disk.flush(part)
    part.rename(item.path)
    partial.discard(Path(item.path))


def _sha256_if_right(file: Path, item: Item) -> str | None:
    with contextlib.suppress(OSError):
        if file.stat().st_size == item.size:
            digest = partial.Digest(item)
            with file.open("rb") as content:
                while block := content.read(partial.BLOCK_BYTES):
                    digest.update(block)
            return digest.sha256 if digest.is_right else None
    return None
