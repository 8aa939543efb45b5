"""The model that llm_model names: its files, where the leader will have them, and its sizes."""

from __future__ import annotations

import posixpath
import urllib.parse
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ...module_utils._host.digests import digest
from ...module_utils._host.problem import Problem
from ...module_utils._llm import checksums, layout
from . import gguf_model

# For each path or URL: its `size`, a `stamp` that changes with it, and that many bytes as its `head`.
Peek = Callable[[list[str], int], list[dict[str, Any]]]


def read(place: str, peek: Peek, known: Mapping[str, Any], *, on_host: bool) -> dict[str, Any]:
    """`known` is the deployed model. Reading a vocabulary takes seconds, and a hub may be out of reach."""
    places, is_hub = gguf_model.shard_names(place), "://" in place
    if is_hub and known.get("places") == places:
        return dict(known)
    files = peek(places, int(is_hub))
    stamps = [[file["size"], file["stamp"]] for file in files]
    key = digest([places, on_host, stamps])[:16]
    shards = [
        _shard(one, file, f"{key}-{n}", on_host=on_host) for n, (one, file) in enumerate(zip(places, files))
    ]
    if known.get("key") == key:
        return dict(known)
    parsed = [_parse(one, file["size"], peek) for one, file in zip(places, files)]
    name = urllib.parse.unquote(posixpath.basename(place)) if is_hub else posixpath.basename(place)
    stem = found[1] if (found := gguf_model.SHARD.fullmatch(name)) else posixpath.splitext(name)[0]
    return {
        "key": key,
        "name": stem,
        "places": places,
        "shards": shards,
        **gguf_model.describe(parsed, places[0]),
    }


def cached_spans(shard: Mapping[str, Any], peek: Peek) -> list[list[int]]:
    """The offset and size of each tensor that a worker may cache, in the leader's file."""
    parsed = _parse(shard["path"], shard["size"], peek)
    return [
        [parsed.tensor_offsets[name], size]
        for name, size in parsed.tensor_bytes.items()
        if size > checksums.CACHED_ABOVE_BYTES
    ]


def peek_here(places: list[str], length: int) -> list[dict[str, Any]]:
    found = []
    for path in map(Path, places):
        try:
            with path.open("rb") as file:
                status, head = path.stat(), file.read(length)
        except OSError as error:
            raise Problem(f"The model cannot be read: {error}.", "Keep all its files together.") from None
        found.append({"size": status.st_size, "stamp": status.st_mtime_ns, "head": head})
    return found


def _parse(place: str, size: int, peek: Peek) -> gguf_model.Shard:
    return gguf_model.read_shard(place, size, lambda length: peek([place], length)[0]["head"])


def _shard(place: str, file: Mapping[str, Any], name: str, *, on_host: bool) -> dict[str, Any]:
    ours = {"path": str(layout.MODELS / f"{name}.gguf"), "size": file["size"]}
    if "://" in place:
        return {**ours, "url": place, "sha256": file["stamp"]}
    return {**ours, "path": place} if on_host else {**ours, "origin": place}
