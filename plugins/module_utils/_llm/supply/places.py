"""Looking at a model where it lies: on a hub, or in a folder. The controller lists its folders so too."""

from __future__ import annotations

import base64
import os
import re
import stat
import zlib
from pathlib import Path
from typing import Any

from ..._host.problem import Problem
from .. import checksums, layout
from .contract import Entry, FileHead, Listing, Search
from .hub import SHA1, SHA256, Address, Hub

MOST_FILES = 20_000


def peek(place: str, length: int, hub: Hub) -> FileHead:
    """Of a file or URL."""
    if "://" in place:
        head = hub.head(place, length)
        return FileHead(head.size, head.sha256, _pack(head.content), head.commit)
    try:
        status = Path(place).stat()
        with Path(place).open("rb") as file:
            content = file.read(length)
    except OSError as error:
        raise _unreadable(error) from None
    if not status.st_mode & stat.S_IROTH:
        raise closed(place)
    return FileHead(status.st_size, str(status.st_mtime_ns), _pack(content))


def unpack(head: FileHead) -> bytes:
    return zlib.decompress(base64.b64decode(head.packed))


def closed(path: str) -> Problem:
    # Its folder may stay closed: the service gets the file through a mount.
    return Problem(f"The user {layout.USER} may not read {path}.", "Run chmod o+r on the model's files.")


def listing(search: Search, hub: Hub) -> Listing:
    if "://" in search.place and (address := Address.of(search.place)):
        commit, entries = hub.listing(address)
        return Listing(commit, {entry["path"]: _hub_entry(entry) for entry in entries})
    try:
        return Listing(None, _folder(Path(search.place), with_subfolders=search.with_subfolders))
    except OSError as error:
        raise _unreadable(error) from None


def _hub_entry(entry: dict[str, Any]) -> Entry:
    """The checksums become names of files. The hub blots them out for those who may not download."""
    if large := entry.get("lfs"):
        return Entry(int(large["size"]), sha256=_matching(SHA256, large.get("oid")))
    return Entry(int(entry["size"]), git_sha1=_matching(SHA1, entry.get("oid")))


def _matching(pattern: str, value: object) -> str | None:
    return str(value) if re.fullmatch(pattern, str(value)) else None


def _folder(top: Path, *, with_subfolders: bool) -> dict[str, Entry]:
    """Links are followed, as in a snapshot of Hugging Face's cache."""
    files, folders, visited = {}, [top], {top.resolve()}
    for folder in folders:
        for entry in os.scandir(folder):
            if entry.name.startswith("."):
                continue
            path = Path(entry.path)
            if entry.is_file():
                status = entry.stat()
                is_open = bool(status.st_mode & stat.S_IROTH)
                files[str(path.relative_to(top))] = Entry(
                    status.st_size, None, None, checksums.stamp(path), is_open
                )
            elif with_subfolders and entry.is_dir() and path.resolve() not in visited:
                visited.add(path.resolve())
                folders.append(path)
            if len(files) + len(folders) > MOST_FILES:
                raise Problem(
                    f"{top} has more than {MOST_FILES:,} files.", "Give the model a folder of its own."
                )
    return files


def _pack(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content, 1)).decode()


def _unreadable(error: OSError) -> Problem:
    return Problem(
        f"The model cannot be read: {error}.", "Correct the model's path, or copy its files there."
    )
