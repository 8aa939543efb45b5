"""A model's files on the leader."""

from __future__ import annotations

import base64
import os
import shutil
import stat
import zlib
from pathlib import Path

from .._host import disk
from .._host.changes import Changes
from .._host.digests import file_sha256
from .._host.problem import Problem
from . import checksums, download, layout
from .checksums import Checksum
from .contract import Arrival, FileHead
from .stored_plan import Shard


def peek(place: str, length: int, hub: download.Hub) -> FileHead:
    """Of a file or URL."""
    if "://" in place:
        head, size, stamp = hub.head(place, length)
    else:
        try:
            status = Path(place).stat()
            with Path(place).open("rb") as file:
                head, size, stamp = file.read(length), status.st_size, str(status.st_mtime_ns)
        except OSError as error:
            raise Problem(
                f"The model cannot be read: {error}.", "Give its path in llm_model, or copy the file there."
            ) from None
        if not status.st_mode & stat.S_IROTH:
            # Its folder may stay closed: the service gets the file through a mount.
            raise Problem(f"The user {layout.USER} may not read {place}.", "Run chmod o+r on the file.")
    return FileHead(size, stamp, base64.b64encode(zlib.compress(head, 1)).decode())


def unchecked(shards: list[Shard]) -> list[Shard]:
    """Those that are missing or have no current checksums. It fails if there is no room for them."""
    found = [shard for shard in shards if not checksums.is_current(Path(shard.path))]
    _require_room(found)
    return found


def bring(changes: Changes, shard: Shard, hub: download.Hub, sent: str | None) -> Arrival:
    """Keep a sound file, and replace a damaged copy. A long download takes several calls."""
    file = Path(shard.path)
    if not file.is_relative_to(layout.MODELS):
        if _size(file) != shard.size:
            raise Problem(f"{file} has changed since it was read.", "Run this again.")
        return Arrival(Checksum(stamp=checksums.stamp(file), sha256=file_sha256(file)))
    sha256 = _sha256_if_sound(shard)
    if not sha256:
        changes.remove(file)
        sha256 = _move_in(Path(sent), shard) if sent else _download(shard, hub)
        if not sha256:
            return Arrival(None, _size(download.partial(file)))
        changes.note(file, "", f"{shard.size:,} bytes of the model")
    file.chmod(0o644)
    return Arrival(Checksum(sha256, checksums.stamp(file)))


def _sha256_if_sound(shard: Shard) -> str | None:
    file = Path(shard.path)
    if _size(file) != shard.size:
        return None
    # Where a hub gives no checksum, the first one that we took counts.
    record, found = checksums.load(file), file_sha256(file)
    expected = shard.sha256 or (record.sha256 if record else found)
    return found if found == expected else None


def _download(shard: Shard, hub: download.Hub) -> str | None:
    """None if the download has to go on, or the controller has to send the file."""
    _require_room([shard])
    if not shard.url:
        return None
    layout.MODELS.mkdir(exist_ok=True)
    return hub.fetch(shard.url, Path(shard.path), size=shard.size, checksum=shard.sha256)


def _move_in(sent: Path, shard: Shard) -> str:
    layout.MODELS.mkdir(exist_ok=True)
    part = download.partial(Path(shard.path))
    shutil.move(sent, part, shutil.copyfile)
    sha256 = file_sha256(part)
    if (_size(part), sha256) != (shard.size, shard.sha256):
        part.unlink()
        raise Problem(f"{shard.origin} arrived damaged, or changed on the way.", "Run this again.")
    os.chown(part, os.geteuid(), os.getegid())
    disk.flush(part)
    part.rename(shard.path)
    return sha256


def _require_room(shards: list[Shard]) -> None:
    needed = sum(
        shard.size - _size(download.partial(Path(shard.path)))
        for shard in shards
        if _size(Path(shard.path)) != shard.size
    )
    disk.require_room(layout.MODELS, needed, "The model")


def _size(file: Path) -> int:
    return file.stat().st_size if file.exists() else 0
