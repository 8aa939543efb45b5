"""A model's files on the leader.

A shard has a `path` and `size`. A hub's also has a `url` and `sha256`, and the controller's an `origin`.
"""

from __future__ import annotations

import base64
import shutil
import stat
import zlib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from .._host.changes import Changes
from .._host.problem import Problem
from . import disk, download, layout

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


def lacking(shards: list[Shard], *, arrived: Collection[str]) -> list[Shard]:
    """Those that are not whole here, once it is sure that there is room for them."""
    found = [shard for shard in shards if _size(Path(shard["path"])) != shard["size"]]
    needed = sum(
        shard["size"] - _size(download.partial(Path(shard["path"])))
        for shard in found
        if shard["path"] not in arrived
    )
    disk.require_room(layout.MODELS, needed, "The model")
    return found


def bring(changes: Changes, shard: Shard, hub: download.Hub, sent: str | None) -> None:
    file = Path(shard["path"])
    if not file.is_relative_to(layout.MODELS):
        raise Problem(f"{file} has changed since it was read.", "Run this again.")
    if not changes.note(file, "", f"{shard['size']:,} bytes of the model"):
        return
    file.parent.mkdir(exist_ok=True)
    if sent:
        shutil.move(sent, download.partial(file), shutil.copyfile)
        shutil.chown(download.partial(file), 0, 0)
        download.partial(file).rename(file)
    else:
        hub.fetch(shard["url"], file, size=shard["size"], checksum=shard["sha256"])
    file.chmod(0o644)


def _size(file: Path) -> int:
    return file.stat().st_size if file.exists() else 0
