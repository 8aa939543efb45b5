"""Reading the values that a point leaves in its results file."""

from __future__ import annotations

import json
import math
import os
import re
import stat
from collections.abc import Iterator
from typing import Any

from . import disk

MOST_BYTES = 16 << 20
SPACE = re.compile(r"\s*")


class Number(str):
    """As it was written, digit for digit."""

    __slots__ = ()


DECODER = json.JSONDecoder(parse_float=Number, parse_int=Number, parse_constant=Number)


def read(file: str) -> dict[str, str]:
    """One JSON object, or one a line, of which later ones win. Raises ValueError with the cause."""
    try:
        status = os.stat(file)  # noqa: PTH116 (paths as objects cost a third of a large table's time)
        # A pipe would never end.
        if not stat.S_ISREG(status.st_mode):
            raise ValueError("is missing")
        if status.st_size > MOST_BYTES:
            raise ValueError(f"is larger than {MOST_BYTES >> 20} MiB")
        content = disk.read(file)
        text = content.decode(json.detect_encoding(content), errors="replace")
        return {name: value for record in _records(text) for name, value in _flat(record)}
    except (FileNotFoundError, NotADirectoryError):
        raise ValueError("is missing") from None
    except OSError as error:
        raise ValueError(f"cannot be read: {error.strerror}") from None
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"is not JSON: {error}") from None


def cell(value: Any) -> str:
    """A decoded value, as the table holds it."""
    if value is None:
        return ""
    return value if isinstance(value, str) else _as_json(value)


def plain(cell: str) -> object:
    """A cell for JSON, which has no NaN or infinity: those stay text."""
    if not isinstance(cell, Number) or not math.isfinite(number := float(cell)):
        return str(cell)
    return int(cell) if cell.lstrip("-").isdigit() else number


def _records(text: str) -> Iterator[dict[str, Any]]:
    position = 0
    if not text.strip():
        raise ValueError("is empty")
    while (position := SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        record, position = DECODER.raw_decode(text, position)
        if not isinstance(record, dict):
            raise ValueError("is not a JSON object of names and values")
        yield record


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, cell(value)


def _as_json(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_as_json, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_as_json(name)}: {_as_json(inner)}' for name, inner in value.items())}}}"
    return str(value) if isinstance(value, Number) else json.dumps(value, ensure_ascii=False)
