"""A model that is a folder of safetensors: which of its files an engine needs, and where hosts keep them."""

from __future__ import annotations

import json
import posixpath
import re
import urllib.parse
from collections.abc import Callable, Collection, Mapping
from typing import Any

from ....module_utils._host.digests import digest
from ....module_utils._host.problem import Problem
from ....module_utils._llm import layout
from ....module_utils._llm.supply import places
from ....module_utils._llm.supply.contract import Listing, Snapshot, SnapshotSource
from ....module_utils._llm.supply.hub import Address
from ....module_utils._llm.supply.shard import Shard
from ..._fields import Fields
from ..settings import hub_root

CONFIG, QUANTIZATION, INDEX = "config.json", "hf_quant_config.json", "model.safetensors.index.json"
WEIGHTS = ".safetensors"
# Settings, tokenizers, chat templates and the model's own code.
SUPPORTING = re.compile(
    r".*\.(json|txt|model|tiktoken|jinja2?|py|spm|bpe|codes|vocab|ya?ml)|(.*/)?tokenizer\.model.*"
)
# Other formats, and what training leaves.
OTHER_FOLDERS = re.compile(
    r"(original|onnx|openvino|coreml|metal|gguf|runs|wandb|checkpoint-\d+)/", re.IGNORECASE
)
OTHER_INDEX = re.compile(r".*\.(bin|h5|msgpack)\.index\.json|consolidated.*")
# sentence-transformers keeps further layers in such folders.
MODULE_FOLDER = re.compile(r"\d+_\w+/[^/]+")
SAFE_NAME = re.compile(r"\w[\w.+-]*(/\w[\w.+-]*)*", re.ASCII)
MOST_JSON_BYTES = 64 << 20

# For each path or URL, that many of its first bytes.
Read = Callable[[list[str], int], list[bytes]]


def source(given: object, where: str, hub_url: str) -> SnapshotSource:
    """From an entry's `model`, which `where` names in errors."""
    if isinstance(given, Mapping) and "repository" in given:
        fields = Fields(given, where, ("repository", "revision"))
        repository = fields.text("repository").strip("/ ")
        if not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", repository, re.ASCII):
            raise Problem(f"{where} names the repository {repository!r}.", "Give one such as Qwen/Qwen3-32B.")
        revision = urllib.parse.quote(fields.text("revision", "main").strip(), safe="")
        return SnapshotSource(Address(f"{hub_root(hub_url)}/{repository}", revision, "").url, on_host=True)
    fields = Fields(given if isinstance(given, Mapping) else {"path": given}, where, ("path", "on_host"))
    path, on_host = fields.text("path"), fields.flag("on_host")
    if "://" in path or (on_host and not path.startswith("/")):
        remedy = "Give a folder's path, whole if it is on the host, or {repository: OWNER/NAME}."
        raise Problem(f"{where} is {path!r}.", remedy)
    return SnapshotSource(posixpath.normpath(path), on_host)


def describe(asked: SnapshotSource, listing: Listing, read: Read, *, owner: str) -> Snapshot:
    """`owner` is the host on which a folder was listed."""
    shards = {name: _shard(asked, listing, name, owner) for name in listing.files}
    known = asked.known
    if known and known.place == asked.place and not listing.commit and _is_unchanged(known, shards):
        _check_access(known.files, listing)
        return known
    if CONFIG not in shards or not any(name.endswith(WEIGHTS) for name in shards):
        raise _no_model(asked.place, shards)
    documents = _documents(shards, read)
    config = documents[CONFIG]
    if QUANTIZATION in documents and not config.get("quantization_config"):
        config["quantization_config"] = documents[QUANTIZATION]
    names = needed(shards, _indexed(asked.place, documents.get(INDEX), shards))
    for name in names:
        if not SAFE_NAME.fullmatch(name):
            remedy = (
                "Use a copy of the model in which that file is gone, or has only letters, digits and ._+-"
            )
            raise Problem(f"{asked.place} has a file {name!r}, whose name cannot be mounted safely.", remedy)
    weights = [name for name in names if name.endswith(WEIGHTS)]
    if not weights:
        raise _no_model(asked.place, shards)
    _check_weights(shards, weights, read)
    files = {name: shards[name] for name in names}
    _check_access(files, listing)
    return Snapshot(asked.place, listing.commit, files, config, sum(shards[name].size for name in weights))


def needed(names: Collection[str], indexed: Collection[str]) -> list[str]:
    """`indexed` are the weights that the index names, if there is one."""

    def is_needed(name: str) -> bool:
        if name in indexed:
            return True
        if OTHER_FOLDERS.match(name) or OTHER_INDEX.fullmatch(name) or "/." in f"/{name}":
            return False
        if not name.endswith(WEIGHTS):
            return bool(SUPPORTING.fullmatch(name))
        # Beside an index, these are the same weights, cut up in another way.
        is_repeat = indexed and re.fullmatch(r"model(-\d+-of-\d+)?\.safetensors", name)
        return bool(MODULE_FOLDER.fullmatch(name)) or not ("/" in name or is_repeat)

    return sorted(filter(is_needed, names))


def _is_unchanged(known: Snapshot, shards: Mapping[str, Shard]) -> bool:
    indexed = [name for name in known.files if name.endswith(WEIGHTS)] if INDEX in known.files else []
    return known.files == {name: shards.get(name) for name in needed({*shards, *known.files}, indexed)}


def _shard(asked: SnapshotSource, listing: Listing, name: str, owner: str) -> Shard:
    """A hub's files are kept under their checksums, so that revisions share what has not changed."""
    entry = listing.files[name]
    if listing.commit and (address := Address.of(asked.place)):
        url = address._replace(revision=listing.commit, file=urllib.parse.quote(name)).url
        path = layout.MODELS / (entry.sha256 or entry.git_sha1 or digest(url))
        return Shard(str(path), entry.size, url, sha256=entry.sha256, git_sha1=entry.git_sha1, is_gguf=False)
    original = posixpath.join(asked.place, name)
    if asked.on_host:
        return Shard(original, entry.size, owner=owner, stamp=entry.stamp, is_gguf=False)
    path = layout.MODELS / digest([original, entry.stamp])
    return Shard(str(path), entry.size, origin=original, is_gguf=False)


def _place(shard: Shard) -> str:
    return shard.url or shard.origin or shard.path


def _documents(shards: Mapping[str, Shard], read: Read) -> dict[str, dict[str, Any]]:
    names = [name for name in (CONFIG, QUANTIZATION, INDEX) if name in shards]
    length = min(max(1, *(shards[name].size for name in names)), MOST_JSON_BYTES)
    documents = {}
    for name, content in zip(names, read([_place(shards[name]) for name in names], length)):
        try:
            documents[name] = json.loads(content)
            if not isinstance(documents[name], dict):
                raise ValueError("it is not a mapping")
        except (ValueError, RecursionError) as error:
            raise Problem(f"{_place(shards[name])} is damaged: {error}.", "Restore that file.") from None
    return documents


def _indexed(place: str, index: Mapping[str, Any] | None, names: Collection[str]) -> set[str]:
    if index is None:
        return set()
    if not isinstance(index.get("weight_map"), dict):
        raise Problem(f"{place}/{INDEX} has no weight_map.", "Restore that file.")
    indexed = set(map(str, index["weight_map"].values()))
    if missing := sorted(indexed - set(names)):
        raise Problem(
            f"{place} lacks {missing[0]}, which its index names.",
            "Download all of the model, and run this again.",
        )
    return indexed


def _check_access(files: Mapping[str, Shard], listing: Listing) -> None:
    for name, shard in files.items():
        if shard.is_users_own and not listing.files[name].is_readable_by_all:
            raise places.closed(shard.path)


def _check_weights(shards: Mapping[str, Shard], weights: list[str], read: Read) -> None:
    """A hub's files have checksums. A folder's may be cut short, or be what a clone without Git LFS has."""
    sizes = {_place(shards[name]): shards[name].size for name in weights if not shards[name].url}
    if not sizes:
        return
    lengths = {}
    for place, start in zip(sizes, read(list(sizes), 9)):
        if start[8:] != b"{":
            kind = "a Git LFS pointer" if start.startswith(b"version") else "not a safetensors file"
            raise Problem(f"{place} is {kind}.", "Download it again.")
        lengths[place] = 8 + int.from_bytes(start[:8], "little")
    # Past this, the headers of all files together would be a download of their own.
    places_read = [place for place, length in lengths.items() if length <= MOST_JSON_BYTES // len(sizes)]
    contents = read(places_read, max(map(lengths.__getitem__, places_read))) if places_read else []
    for place, content in zip(places_read, contents):
        lengths[place] += _data_bytes(content[8 : lengths[place]], otherwise=sizes[place])
    if cut := next((place for place, length in lengths.items() if length > sizes[place]), None):
        raise Problem(
            f"{cut} is cut short or damaged: it does not hold all that it lists.", "Download it again."
        )


def _data_bytes(header: bytes, *, otherwise: int) -> int:
    try:
        tensors = (one for name, one in json.loads(header).items() if name != "__metadata__")
        return max((int(one["data_offsets"][1]) for one in tensors), default=0)
    except (ValueError, LookupError, TypeError, RecursionError):
        return otherwise


def _no_model(place: str, names: Collection[str]) -> Problem:
    remedy = "Name the repository or folder that has config.json and the .safetensors files."
    if gguf := sorted(name for name in names if name.lower().endswith(".gguf")):
        remedy = f"For llama.cpp, name one of its files, such as {gguf[0]}."
    lacking = CONFIG if CONFIG not in names else "weights in the format safetensors"
    return Problem(f"{place} has no {lacking}.", remedy)
