"""The model that llm_model names: its files, where the leader will have them, and its sizes."""

from __future__ import annotations

import contextlib
import posixpath
import urllib.parse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...module_utils._host.digests import digest
from ...module_utils._host.problem import Problem
from ...module_utils._llm import checksums, layout
from ...module_utils._llm.stored_plan import Model, Projector, Shard
from ...module_utils._llm.supply.contract import ModelSource
from . import gguf_header, gguf_model, projector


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
    """It reuses a known model, since a hub may be out of reach, or have other files by now."""
    places, is_hub, known = gguf_model.shard_names(source.place), "://" in source.place, source.known
    if is_hub and known and known.places == places:
        if not known.shape:
            return _with_projector(_with_shape(known, peek), source, peek, siblings, is_pinned=True)
    else:
        files = _stat(places, peek)
        key = digest([places, source.on_host, [[file.size, file.stamp] for file in files]])[:16]
        if not (known and known.key == key and known.shape):
            return _with_projector(_describe(source, places, files, key, peek), source, peek, siblings)
    if known.wanted_projector == source.projector and (is_hub or _has_same_projector(known, peek)):
        return known
    return _with_projector(known, source, peek, siblings)


def cached_spans(shard: Shard, peek: Peek) -> list[list[int]]:
    """The offset and size of each tensor that a worker may cache, in the leader's file."""
    header = _header(shard.path, shard.size, peek)
    large = (tensor for tensor in header.tensors.values() if tensor.size > checksums.CACHED_ABOVE_BYTES)
    return [[tensor.offset, tensor.size] for tensor in large]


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


def _describe(source: ModelSource, places: list[str], files: list[Head], key: str, peek: Peek) -> Model:
    name = _file_name(source.place)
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


def _with_shape(known: Model, peek: Peek) -> Model:
    """A plan of version 1 has none. The leader's copies tell it, or else the hub."""
    try:
        headers = [_header(shard.path, shard.size, peek) for shard in known.shards]
    except Problem:
        headers = [_header(place, shard.size, peek) for place, shard in zip(known.places, known.shards)]
    return gguf_model.describe(
        headers, key=known.key, name=known.name, places=known.places, shards=known.shards
    )


def _with_projector(
    model: Model, source: ModelSource, peek: Peek, siblings: Siblings, *, is_pinned: bool = False
) -> Model:
    """A model that `is_pinned` gets no further download unless the user names it."""
    model = replace(model, projector=None, wanted_projector=source.projector, other_projectors=[])
    if isinstance(source.projector, str):
        return replace(model, projector=_projector(model, source.projector, source, peek))
    if not source.projector or model.gives_embeddings:
        return model
    try:
        places = {_file_name(place): place for place in siblings(source.place)}
    except Problem:
        # A mirror may list no files, and a folder may be closed.
        return model
    own = _file_name(source.place)
    if (chosen := projector.choose(own, places)) and not is_pinned:
        # A file that the user did not name must not keep the model from serving.
        with contextlib.suppress(Problem):
            return replace(model, projector=_projector(model, places[chosen], source, peek))
    return replace(model, other_projectors=[chosen] if chosen else projector.candidates(own, places))


def _projector(model: Model, place: str, source: ModelSource, peek: Peek) -> Projector:
    assert model.shape
    file = _stat([place], peek)[0]
    key, is_named = _projector_key(place, file), isinstance(source.projector, str)
    size = projector.size(_header(place, file.size, peek), place, model.shape)
    return Projector(key, place, _shard(place, file, f"{key}-0", on_host=source.on_host), size, is_named)


def _has_same_projector(known: Model, peek: Peek) -> bool:
    if not (own := known.projector):
        return True
    try:
        return own.key == _projector_key(own.place, _stat([own.place], peek)[0])
    except Problem:
        return False


def _projector_key(place: str, file: Head) -> str:
    return digest([place, file.size, file.stamp])[:16]


def _file_name(place: str) -> str:
    name = posixpath.basename(place)
    return urllib.parse.unquote(name) if "://" in place else name


def _stat(places: list[str], peek: Peek) -> list[Head]:
    # A request to a hub cannot ask for no bytes.
    return peek(places, 1 if "://" in places[0] else 0)


def _header(place: str, size: int, peek: Peek) -> gguf_header.Header:
    return gguf_header.read(place, size, lambda length: peek([place], length)[0].content)


def _shard(place: str, file: Head, name: str, *, on_host: bool) -> Shard:
    copy = str(layout.MODELS / f"{name}.gguf")
    if "://" in place:
        return Shard(copy, file.size, url=place, sha256=str(file.stamp) if file.stamp else None)
    return Shard(place, file.size) if on_host else Shard(copy, file.size, origin=place)
