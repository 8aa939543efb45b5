"""A config of any format as a tree, whose nodes know where they stand in its text."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ...module_utils._batch.points import text_of

# With a number after it, it stands in a config's text for a value that a host fills in.
SLOT = "meshfleet-slot-5f0c2b7e-"


class Place(NamedTuple):
    """The characters that a new value replaces, and what the format needs on either side of it."""

    start: int
    end: int
    before: str = ""
    after: str = ""


@dataclass
class Node:
    """A scalar, a list or a mapping. Scalars and keys are literals: text is quoted, and numbers are not."""

    # Only a section has none.
    place: Place | None = None
    scalar: str = ""
    items: list[Node] | None = None
    entries: dict[str, Node] | None = None
    # What else decides how it is read: its YAML tag, or a file's directives.
    tag: str = ""
    # An alias, or a key that was merged in. What is under it stands elsewhere in the text.
    is_alias: bool = False
    # Why it cannot be set, and the remedy.
    obstacle: tuple[str, str] | None = None

    @cached_property
    def children(self) -> dict[str, Node]:
        """By the names that `set` has for them."""
        if self.items is not None:
            return {str(index): item for index, item in enumerate(self.items)}
        return {text_of(key): value for key, value in (self.entries or {}).items()}

    def one_line(self, *, sort_keys: bool) -> str:
        """In YAML's flow style. With sorted keys, it is the same whatever the comments, order and spacing."""
        if self.entries is not None:
            keys = sorted(self.entries) if sort_keys else self.entries
            pairs = [f"{key}: {self.entries[key].one_line(sort_keys=sort_keys)}" for key in keys]
            content = f"{{{', '.join(pairs)}}}"
        elif self.items is not None:
            content = f"[{', '.join(item.one_line(sort_keys=sort_keys) or 'null' for item in self.items)}]"
        else:
            content = self.scalar
        return f"{self.tag} {content}" if self.tag else content


def line_break(text: str) -> str:
    found = re.search(r"\r?\n", text)
    return found[0] if found else "\n"


def splice(text: str, values: list[tuple[Place, str]]) -> str:
    parts, position = [], 0
    for place, value in sorted(values, key=lambda pair: pair[0].start):
        parts += [text[position : place.start], place.before, value, place.after]
        position = place.end
    return "".join([*parts, text[position:]])
