"""The remedy for a mistyped name."""

from __future__ import annotations

import difflib
import heapq
from collections.abc import Collection

MOST_LISTED = 40
# difflib takes seconds over the names of 100,000 points.
MOST_COMPARED = 300


def suggest(wrong: str, known: Collection[str], otherwise: str = "") -> str:
    """`otherwise` is the remedy if no name is close. The default lists the names."""
    wrong, names = wrong.lower(), {name.lower(): name for name in known}
    pairs = _pairs(wrong)
    likely = heapq.nsmallest(MOST_COMPARED, names, key=lambda name: len(pairs ^ _pairs(name)))
    if close := difflib.get_close_matches(wrong, likely, 1):
        return f"Did you mean {names[close[0]]}?"
    return otherwise or f"Use one of: {', '.join(sorted(known)[:MOST_LISTED]) or '(none)'}."


def _pairs(name: str) -> set[tuple[str, str]]:
    return set(zip(name, name[1:]))
