"""The model that llm_model names: its files, where the leader will have them, and its sizes."""

from __future__ import annotations

import posixpath
import urllib.parse
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ...module_utils._host.digests import digest
from ...module_utils._host.problem import Problem
from ...module_utils._llm import checksums, layout
from ...module_utils._llm.contract import ModelSource
from ...module_utils._llm.stored_plan import Model, Shard
from . import gguf_model


class Head(NamedTuple):
    size: int
    # Changes with the file. A hub's is its checksum, if it gives one.
    stamp: str | int | None
    content: bytes


# For each path or URL, that many of its first bytes.
Peek = Callable[[list[str], int], list[Head]]
# The places of the other files in the folder or repository of a place.
Siblings = Callable[[str], list[str]]


def read(source: ModelSource, peek: Peek, siblings: Siblings) -> Model:
    """It reuses a known model: reading a vocabulary takes seconds, and a hub may be out of reach."""
    places, is_hub, known = gguf_model.shard_names(source.place), "://" in source.place, source.known
    if is_hub and known and known.places == places:
        return known
    # A request to a hub cannot ask for no bytes.
    files = peek(places, 1 if is_hub else 0)
    key = digest([places, source.on_host, [[file.size, file.stamp] for file in files]])[:16]
    if known and known.key == key:
        return known
    name = posixpath.basename(source.place)
    if is_hub:
        name = urllib.parse.unquote(name)
    return gguf_model.describe(
        [_header(place, file.size, peek) for place, file in zip(places, files)],
        key=key,
        name=found[1] if (found := gguf_model.SHARD.fullmatch(name)) else posixpath.splitext(name)[0],
        places=places,
        shards=[
            _shard(place, file, f"{key}-{number}", on_host=source.on_host)
            for number, (place, file) in enumerate(zip(places, files))
        ],
    )


def cached_spans(shard: Shard, peek: Peek) -> list[list[int]]:
    """The offset and size of each tensor that a worker may cache, in the leader's file."""
    header = _header(shard.path, shard.size, peek)
    return [
        [header.tensor_offsets[name], size]
        for name, size in header.tensor_bytes.items()
        if size > checksums.CACHED_ABOVE_BYTES
    ]


def peek_here(places: list[str], length: int) -> list[Head]:
    found = []
    for path in map(Path, places):
        try:
            with path.open("rb") as file:
                status, head = path.stat(), file.read(length)
        except OSError as error:
            raise Problem(f"The model cannot be read: {error}.", "Keep all its files together.") from None
        found.append(Head(status.st_size, status.st_mtime_ns, head))
    return found


def _header(place: str, size: int, peek: Peek) -> gguf_model.Header:
    return gguf_model.read_header(place, size, lambda length: peek([place], length)[0].content)


def _shard(place: str, file: Head, name: str, *, on_host: bool) -> Shard:
    copy = str(layout.MODELS / f"{name}.gguf")
    if "://" in place:
        return Shard(copy, file.size, url=place, sha256=str(file.stamp) if file.stamp else None)
    return Shard(place, file.size) if on_host else Shard(copy, file.size, origin=place)
