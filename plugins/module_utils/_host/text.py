"""Text for a terminal, for the playbooks' reports and the command alike."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence

UNKNOWN = "-"


def printable(text: str) -> str:
    """One line, in which a user's text can neither move the cursor nor command the terminal."""
    if text.isprintable():
        return text
    return "".join(one if one.isprintable() else " " if one.isspace() else ascii(one)[1:-1] for one in text)


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """None and empty text show as UNKNOWN, and whole numbers get their commas."""
    return aligned([columns, *([_cell(value) for value in row] for row in rows)])


def aligned(rows: Iterable[Sequence[str]]) -> list[str]:
    safe = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*safe)]
    return [
        "  ".join(cell + " " * (width - _width(cell)) for cell, width in zip(row, widths)).rstrip()
        for row in safe
    ]


def duration(seconds: float) -> str:
    """In its two largest units, as 45s, 3m05s, 2h10m or 3d04h."""
    minutes, seconds = divmod(max(0, round(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d{hours:02}h"
    if hours:
        return f"{hours}h{minutes:02}m"
    return f"{minutes}m{seconds:02}s" if minutes else f"{seconds}s"


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def _cell(value: object) -> str:
    if value is None or value == "":
        return UNKNOWN
    return f"{value:,}" if type(value) is int else str(value)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(one) in "WF" for one in text)
    return len(text) + wide - sum(bool(unicodedata.combining(one)) for one in text)
