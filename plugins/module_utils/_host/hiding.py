"""Hiding known secrets in a text, however a program has quoted them."""

from __future__ import annotations

import functools
import json
import re

# Hiding a shorter value would garble the text.
SHORTEST_SECRET = 4


def texts_of(values: list[tuple[str, str]]) -> dict[str, str]:
    """From variables' names and values: each text to hide, and its variable's name."""
    # A program may print one line of a value, or indent them all.
    lines = [(name, line.strip()) for name, value in values for line in value.splitlines()]
    return {text: name for name, text in [*lines, *values] if len(text) >= SHORTEST_SECRET and text.strip()}


def hide(text: str, secrets: dict[str, str], position: int = 0) -> str:
    """The text from `position` on, with $NAME for each secret."""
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
