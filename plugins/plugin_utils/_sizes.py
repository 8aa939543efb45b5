"""Amounts of memory as people write them."""

from __future__ import annotations

import re

SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?)(b?))?", re.IGNORECASE)


def parse_size(size: object) -> int | None:
    found = SIZE.fullmatch(str(size).strip())
    if not found:
        return None
    number, prefix, binary, suffix = found.groups()
    # 8G is binary, as in systemd and Docker; 8GB is decimal.
    base = 1000 if suffix and not binary else 1024
    return int(float(number) * base ** (" kmgt".index(prefix.lower()) if prefix else 0))


def gibibytes(size: float | None) -> str:
    return "unknown" if size is None else f"{size / 2**30:.1f} GiB"


def show_size(size: float) -> str:
    for unit, scale in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if abs(size) >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size:.0f} bytes"
