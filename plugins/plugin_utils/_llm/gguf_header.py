"""A GGUF file's values and its list of tensors, from its first bytes.

The library gguf has a reader too. It wants the whole file, takes seconds over a vocabulary, reads for ever
if a count is damaged, and lacks some of llama.cpp's types.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...module_utils._host.problem import Problem

# The vocabulary comes before the list of tensors. Later shards have none.
HEAD_BYTES = (1 << 20, 16 << 20, 64 << 20)
# By GGUF's code for the type of a value.
NUMBERS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
STRING, ARRAY = 8, 9
VERSIONS, MOST_DIMENSIONS = (2, 3), 4
# By its code, a tensor type's name, and the weights and bytes of one block.
NEWER_TYPES = {40: ("NVFP4", 64, 36), 41: ("Q1_0", 128, 18), 42: ("Q2_0", 64, 18), 43: ("F8_E4M3", 1, 1)}
REMEDY = "Download it again, or name another file in llm_model."


class Tensor(NamedTuple):
    # In llama.cpp's order: a matrix has its inputs first.
    shape: tuple[int, ...]
    kind: str
    size: int
    offset: int


@dataclass(frozen=True)
class Header:
    # Of the tokenizer's lists, only their lengths.
    values: dict[str, Any]
    tensors: dict[str, Tensor]


class _NeedsMore(Exception):
    pass


def read(name: str, size: int, head: Callable[[int], bytes]) -> Header:
    """`head` gives that many of the file's first bytes."""
    for length in HEAD_BYTES:
        first = head(length)
        if not first.startswith(b"GGUF"):
            kind = "a Git LFS pointer" if first.startswith(b"version https://git-lfs") else "not a GGUF file"
            raise Problem(f"{name} is {kind}.", REMEDY)
        try:
            header = _parse(name, _Cursor(first, size))
        except _NeedsMore:
            continue
        except EOFError:
            break
        except ValueError as error:
            raise Problem(f"{name} is damaged: {error}.", REMEDY) from None
        if all(tensor.offset + tensor.size <= size for tensor in header.tensors.values()):
            return header
        break
    raise Problem(
        f"{name} is cut short or damaged: its {size:,} bytes do not hold all that it lists.", REMEDY
    )


class _Cursor:
    def __init__(self, content: bytes, file_size: int) -> None:
        self.content, self.file_size, self.position = content, file_size, len(b"GGUF")

    def skip(self, length: int) -> int:
        """Returns where it was."""
        self.position += length
        if self.position > len(self.content):
            raise EOFError if self.position > self.file_size else _NeedsMore
        return self.position - length

    def numbers(self, letter: str, count: int = 1) -> tuple[Any, ...]:
        start = self.skip(struct.calcsize(letter) * count)
        return struct.unpack_from(f"<{count}{letter}", self.content, start)

    def number(self, letter: str) -> Any:
        return self.numbers(letter)[0]

    def text(self) -> str:
        start = self.skip(self.number("Q"))
        return self.content[start : self.position].decode(errors="replace")

    def value(self, *, only_length: bool) -> Any:
        kind = self.number("I")
        if kind != ARRAY:
            return self.text() if kind == STRING else self.number(_letter(kind))
        kind, count = self.number("I"), self.number("Q")
        if not only_length:
            return (
                [self.text() for _ in range(count)]
                if kind == STRING
                else [*self.numbers(_letter(kind), count)]
            )
        if kind == STRING:
            self._skip_texts(count)
        else:
            self.skip(struct.calcsize(_letter(kind)) * count)
        return count

    def _skip_texts(self, count: int) -> None:
        # A vocabulary has half a million, so this loop is most of the time that a header takes.
        length_at, content, position = struct.Struct("<Q").unpack_from, self.content, self.position
        try:
            for _ in range(count):
                position += 8 + length_at(content, position)[0]
        except (struct.error, OverflowError):
            position += 8
        self.skip(position - self.position)


def _letter(kind: int) -> str:
    if kind not in NUMBERS:
        raise ValueError(f"a value has the type {kind}")
    return NUMBERS[kind]


def _parse(name: str, cursor: _Cursor) -> Header:
    if (version := cursor.number("I")) not in VERSIONS:
        raise Problem(
            f"{name} has GGUF version {version}: it is too old, too new, or for big-endian machines.",
            "Take a file of version 3, for little-endian machines.",
        )
    tensor_count, value_count = cursor.numbers("Q", 2)
    values, listed = {}, {}
    for _ in range(value_count):
        if not (key := cursor.text()):
            raise ValueError("a value has no name")
        values[key] = cursor.value(only_length=key.startswith("tokenizer."))
    for _ in range(tensor_count):
        tensor, dimensions = cursor.text(), cursor.number("I")
        if dimensions > MOST_DIMENSIONS or tensor in listed:
            raise ValueError("its list of tensors makes no sense")
        listed[tensor] = (cursor.numbers("Q", dimensions), cursor.number("I"), cursor.number("Q"))
    alignment = values.get("general.alignment", 32)
    if not isinstance(alignment, int) or alignment < 1:
        raise ValueError(f"its alignment is {alignment!r}")
    start, types, tensors = -(-cursor.position // alignment) * alignment, _tensor_types(), {}
    for tensor, (shape, code, offset) in listed.items():
        if code not in types:
            raise Problem(
                f"{name} stores {tensor} as tensor type {code}, which is newer than our llama.cpp.",
                "Take another quantisation. For a newer llama.cpp in llm_source: pip install --upgrade gguf",
            )
        kind, block, block_bytes = types[code]
        tensors[tensor] = Tensor(shape or (1,), kind, math.prod(shape) // block * block_bytes, start + offset)
    return Header(values, tensors)


def _tensor_types() -> dict[int, tuple[str, int, int]]:
    try:
        from gguf import GGML_QUANT_SIZES
    except ImportError:
        raise Problem(
            "Reading a model needs the library gguf.", "On the controller: pip install gguf"
        ) from None
    return NEWER_TYPES | {int(kind): (kind.name, *sizes) for kind, sizes in GGML_QUANT_SIZES.items()}
