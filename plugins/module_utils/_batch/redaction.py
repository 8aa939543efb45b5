"""Hiding the values of a job's `env` in what users are shown, since any of them may be a secret."""

from __future__ import annotations

import functools
import json
import re
from pathlib import Path

from .job import Job
from .points import Point
from .recipe import Recipe

# Hiding a shorter value would garble the text.
SHORTEST_SECRET = 4
TAIL_CHARACTERS, TAIL_LINES = 2000, 5
# The longest spelling of one character: four bytes in octal.
MOST_BYTES_A_CHARACTER = 16


def hide(job: Job, text: str, point: Point | None = None) -> str:
    """Each value becomes $NAME. Without a point, only the text between a value's placeholders is known."""
    return _hide_from(0, text, _secrets(job, point))


def tail(job: Job, log: Path, point: Point | None = None) -> list[str]:
    """A log's last lines, with the values hidden."""
    secrets = _secrets(job, point)
    # More than is shown, so that a value is still recognised where the cut splits it.
    size = (TAIL_CHARACTERS + max(map(len, secrets), default=0)) * MOST_BYTES_A_CHARACTER
    try:
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - size))
            text = file.read(size).decode(errors="replace")
    except OSError:
        return []
    return _hide_from(max(0, len(text) - TAIL_CHARACTERS), text, secrets).strip().splitlines()[-TAIL_LINES:]


def _secrets(job: Job, point: Point | None) -> dict[str, str]:
    """Each text to hide, and its variable's name."""
    values = [(name, part) for name, template in job.env.items() for part in template[::2]]
    if point:
        values += Recipe(job, point).env.items()
    # A program may print one line of a value, or indent them all.
    lines = [(name, line.strip()) for name, value in values for line in value.splitlines()]
    return {text: name for name, text in [*lines, *values] if len(text) >= SHORTEST_SECRET and text.strip()}


def _hide_from(position: int, text: str, secrets: dict[str, str]) -> str:
    found = [(one, name) for secret, name in secrets.items() for one in _pattern(secret).finditer(text)]
    shown = []
    for match, name in sorted(found, key=lambda pair: (pair[0].start(), -pair[0].end())):
        if match.end() > position:
            shown += [text[position : match.start()], f"${name}"]
            position = match.end()
    return "".join(shown) + text[position:]


@functools.lru_cache(maxsize=1024)
def _pattern(secret: str) -> re.Pattern[str]:
    # A run of backslashes is matched as one: each spelling of each would multiply the ways to try.
    pieces = re.findall(r"\\+|.", secret, re.DOTALL)
    return re.compile("".join(f"(?:{'|'.join(map(re.escape, _spellings(piece)))})" for piece in pieces))


def _spellings(piece: str) -> list[str]:
    """As it is, and as Bash (`set -x`, `printf %q`), Python and JSON quote it. The longest comes first."""
    spellings = {piece, json.dumps(piece)[1:-1]}
    if not piece.isalnum() and not piece.startswith("\\"):
        spellings.add(f"\\{piece}")
    if not piece.isascii() or not piece.isprintable():
        spellings.add("".join(f"\\{byte:03o}" for byte in piece.encode(errors="replace")))
    if piece == "'":
        spellings |= {"'\\''", "'\"'\"'"}
    return sorted(spellings, key=len, reverse=True)
