"""TOML as a config tree.

tomlkit gives no positions, and moves some tables when it writes a file back. So it reads the file twice: as
it is, and with each value replaced by the number of its place.
"""

from __future__ import annotations

import re
from typing import Any

from ...module_utils._batch.points import string_literal
from ...module_utils._host.problem import Problem
from .config_tree import Node, Place, splice

# Of a file that is known to be valid, without its commas.
TOKEN = re.compile(
    "|".join(
        (
            r"#.*",
            r'"""(?:[^\\]|\\[\s\S])*?"{3,5}',
            r"'''[\s\S]*?'{3,5}",
            r'"(?:[^"\\]|\\.)*"',
            r"'[^']*'",
            r"[\[\]{}=]",
            # A date may have a space before its time.
            r"""[^\s#"'\[\]{}=,]+(?: \d\d:[\w:.+-]+)?""",
        )
    )
)


def values(text: str) -> dict[str, Any]:
    try:
        import tomlkit
    except ImportError:
        raise Problem(
            "Reading TOML needs the library tomlkit.", "On the controller: pip install tomlkit"
        ) from None
    try:
        return dict(tomlkit.parse(text.replace("\r\n", "\n")).unwrap())
    except tomlkit.exceptions.TOMLKitError as error:
        raise ValueError(error) from None


def parse(text: str) -> Node:
    real = values(text)
    places, numbered = _number_values(text)

    def node(value: Any, number: Any) -> Node:
        if isinstance(value, dict):
            return Node(entries={string_literal(key): node(value[key], number[key]) for key in value})
        if isinstance(value, list):
            # A list of [[tables]] has no brackets, and so no place.
            place = places[number.pop(0)] if len(number) > len(value) else None
            return Node(place, items=list(map(node, value, number)))
        place = places[number]
        return Node(place, string_literal(value) if isinstance(value, str) else text[place.start : place.end])

    return node(real, values(numbered))


def _number_values(text: str) -> tuple[dict[int, Place], str]:
    """A value's number is where it starts. A list gets its own as a first item."""
    places, edits, previous = {}, [], ""
    opened: list[re.Match[str]] = []
    for token in TOKEN.finditer(text):
        word, start = token[0], token.start()
        if word.startswith("#"):
            continue
        is_value = previous == "=" or (bool(opened) and opened[-1][0] == "[")
        if word in ("]", "}"):
            if opened:
                start = opened.pop().start()
                places[start] = Place(start, token.end())
        elif is_value and word in ("[", "{"):
            opened.append(token)
            edits.append((Place(*token.span()), f"[{start}," if word == "[" else word))
        elif is_value:
            places[start] = Place(*token.span())
            edits.append((places[start], str(start)))
        previous = word
    return places, splice(text, edits)
