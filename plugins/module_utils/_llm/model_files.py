"""A model's files on the leader.

A shard has a `path` and `size`. A hub's also has a `url`, and the controller's an `origin`.
Either may have the `sha256` that our copy must have.
"""

from __future__ import annotations

import base64
import os
import shutil
import stat
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._host.changes import Changes
from .._host.digests import file_sha256
from .._host.problem import Problem
from . import checksums, disk, download, layout

Shard = Mapping[str, Any]


def look(place: str, length: int, hub: download.Hub) -> dict[str, Any]:
    """The size of a file or URL, what tells it from another, and its first bytes."""
    if "://" in place:
        head, size, stamp = hub.head(place, length)
    else:
        try:
            status = Path(place).stat()
            with Path(place).open("rb") as file:
                head, size, stamp = file.read(length), status.st_size, str(status.st_mtime_ns)
        except OSError as error:
            raise Problem(
                f"The model cannot be read: {error}.", "Correct llm_model, or copy the file there."
            ) from None
        if not status.st_mode & stat.S_IROTH:
            # Its folder may stay closed: the service gets the file through a mount.
            raise Problem(f"The user {layout.USER} may not read {place}.", "Run chmod o+r on the file.")
    return {"size": size, "stamp": stamp, "head": base64.b64encode(zlib.compress(head, 1)).decode()}


def unchecked(shards: list[Shard]) -> list[Shard]:
    """Those that are missing or have no current checksums, once it is sure that there is room for them."""
    found = [shard for shard in shards if not checksums.is_current(Path(shard["path"]))]
    _require_room(found)
    return found


def bring(changes: Changes, shard: Shard, hub: download.Hub, sent: str | None) -> dict[str, Any] | None:
    """The `sha256` and `stamp` of a sound file, or None if the controller has to send it."""
    file = Path(shard["path"])
    if not file.is_relative_to(layout.MODELS):
        if _size(file) != shard["size"]:
            raise Problem(f"{file} has changed since it was read.", "Run this again.")
        return {"stamp": checksums.stamp(file), "sha256": file_sha256(file)}
    checksum = _checksum_if_sound(shard)
    if not checksum:
        changes.remove(file)
        if not sent:
            _require_room([shard])
        if "origin" in shard and not sent:
            return None
        changes.note(file, "", f"{shard['size']:,} bytes of the model")
        file.parent.mkdir(exist_ok=True)
        if sent:
            checksum = _move_in(Path(sent), shard)
        else:
            checksum = hub.fetch(shard["url"], file, size=shard["size"], checksum=shard["sha256"])
    file.chmod(0o644)
    return {"stamp": checksums.stamp(file), "sha256": checksum}


def _checksum_if_sound(shard: Shard) -> str | None:
    file = Path(shard["path"])
    if _size(file) != shard["size"]:
        return None
    # Where a hub gives no checksum, the first one that we took counts.
    expected, found = shard["sha256"] or checksums.load(file).get("sha256"), file_sha256(file)
    return found if expected in (None, found) else None


def _move_in(sent: Path, shard: Shard) -> str:
    part = download.partial(Path(shard["path"]))
    shutil.move(sent, part, shutil.copyfile)
    checksum = file_sha256(part)
    if (_size(part), checksum) != (shard["size"], shard["sha256"]):
        part.unlink()
        raise Problem(f"{shard['origin']} arrived damaged, or changed on the way.", "Run this again.")
    os.chown(part, os.geteuid(), os.getegid())
    disk.flush(part)
    part.rename(shard["path"])
    return checksum


def _require_room(shards: list[Shard]) -> None:
    needed = sum(
        shard["size"] - _size(download.partial(Path(shard["path"])))
        for shard in shards
        if _size(Path(shard["path"])) != shard["size"]
    )
    disk.require_room(layout.MODELS, needed, "The model")


def _size(file: Path) -> int:
    return file.stat().st_size if file.exists() else 0
