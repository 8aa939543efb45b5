"""What a GGUF model takes, from the first bytes of its files. No weight is read."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...module_utils._host.problem import Problem
from ...module_utils._llm.stored_plan import Model, Shard
from .placement import MOST_LAYERS

# The vocabulary comes before the list of tensors. Later shards have none.
HEAD_BYTES = (1 << 20, 16 << 20, 64 << 20)
SHARD = re.compile(r"(.*)-(\d{5})-of-(\d{5})\.gguf", re.IGNORECASE | re.DOTALL)
LAYER = re.compile(r"blk\.(\d+)\.")
# The cache holds 16-bit numbers.
CACHE_ITEM_BYTES = 2


class _NeedsMore(Exception):
    pass


@dataclass(frozen=True)
class Header:
    values: dict[str, Any]
    tensor_bytes: dict[str, int]
    tensor_offsets: dict[str, int]


def shard_names(name: str) -> list[str]:
    """All of a model's files, from the path of any."""
    found = SHARD.fullmatch(name)
    count = int(found[3]) if found else 0
    return (
        [f"{found[1]}-{n:05}-of-{count:05}{name[-5:]}" for n in range(1, count + 1)]
        if found and count
        else [name]
    )


def read_header(name: str, size: int, head: Callable[[int], bytes]) -> Header:
    """`head` gives that many of the file's first bytes."""
    remedy = "Download it again, or name another file in llm_model."
    for length in HEAD_BYTES:
        first = head(length)
        if not first.startswith(b"GGUF"):
            kind = "a Git LFS pointer" if first.startswith(b"version https://git-lfs") else "not a GGUF file"
            raise Problem(f"{name} is {kind}.", remedy)
        try:
            return _parse(first, size)
        except _NeedsMore:
            if length >= size:
                break
        except EOFError:
            break
        except (ValueError, KeyError, IndexError, OverflowError, RecursionError) as error:
            raise Problem(f"{name} is damaged, or too new for the library gguf: {error}", remedy) from None
    raise Problem(
        f"{name} is cut short or damaged: its {size:,} bytes do not hold all that it lists.", remedy
    )


def describe(headers: list[Header], *, key: str, name: str, places: list[str], shards: list[Shard]) -> Model:
    values, place = headers[0].values, places[0]
    tensors = {tensor: size for header in headers for tensor, size in header.tensor_bytes.items()}
    expected = values.get("split.count") or 1
    is_whole = values.get("split.tensors.count", len(tensors)) == len(tensors)
    if (
        expected != len(headers)
        or not is_whole
        or [s.values.get("split.no", 0) for s in headers] != list(range(expected))
    ):
        remedy = "Keep one model's files together, under their names NAME-00001-of-0000N.gguf."
        raise Problem(f"{place} belongs to a model of {expected} files, and these are not they.", remedy)
    architecture = values.get("general.architecture")
    own = {key.removeprefix(f"{architecture}."): value for key, value in values.items()}
    count = own.get("block_count")
    if not isinstance(count, int) or not 0 < count <= MOST_LAYERS or "token_embd.weight" not in tensors:
        raise Problem(
            f"{place} is not a language model (its kind is {architecture}).",
            "Name a language model in llm_model.",
        )
    layers, head, embedding = [0] * count, 0, 0
    for tensor, size in tensors.items():
        if (found := LAYER.match(tensor)) and int(found[1]) < count:
            layers[int(found[1])] += size
        elif tensor.startswith(("output", "cls")):
            head += size
        else:
            embedding += size
    if not all(layers):
        raise Problem(f"{place} has no weights for layer {layers.index(0)}.", "Download it again.")
    tied = 0 if "output.weight" in tensors else tensors["token_embd.weight"]
    return Model(
        key=key,
        name=name,
        places=places,
        shards=shards,
        layer_bytes=layers,
        embedding_bytes=embedding,
        head_bytes=head + tied,
        tied_bytes=tied,
        cache_bytes_per_token=_cache_bytes(own),
        trained_context=own.get("context_length"),
    )


def _cache_bytes(own: dict[str, Any]) -> int:
    """For one layer. Where layers differ, the largest."""

    def most(key: str, default: int) -> int:
        value = own.get(key, default)
        return int(max(value) if isinstance(value, list) else value)

    heads = most("attention.head_count", 0)
    width = most("embedding_length", 0) // heads if heads else 0
    both = most("attention.key_length", width) + most("attention.value_length", width)
    return most("attention.head_count_kv", heads) * both * CACHE_ITEM_BYTES


def _parse(first: bytes, size: int) -> Header:
    try:
        import gguf
    except ImportError:
        raise Problem(
            "Reading a model needs the library gguf.", "On the controller: pip install gguf"
        ) from None

    class Reader(gguf.GGUFReader):
        """The library reads past a file's end without a word, and for ever if a count is damaged."""

        def _get(self, offset: int, dtype: Any, count: int = 1, override_order: Any = None) -> Any:
            items = super()._get(
                offset, dtype, min(int(count), (size - offset) // dtype(0).nbytes), override_order
            )
            if len(items) < count:
                raise EOFError
            if offset + items.nbytes > len(first) and not hasattr(self, "data_offset"):
                raise _NeedsMore
            return items

    # The library wants the whole file, and gets a hole for the weights.
    with tempfile.NamedTemporaryFile() as file:
        file.write(first)
        file.truncate(size)
        file.flush()
        reader = Reader(file.name)
        values = {
            key: field.contents() for key, field in reader.fields.items() if not key.startswith("tokenizer.")
        }
        return Header(
            values,
            {tensor.name: int(tensor.n_bytes) for tensor in reader.tensors},
            {tensor.name: int(tensor.data_offset) for tensor in reader.tensors},
        )
