"""JSON as a config tree."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from ...module_utils._batch.points import string_literal
from .config_tree import Node, Place

# Of a file that is known to be valid, without its commas and colons.
TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{}]|[^\s,:\[\]{}]+')


def parse(text: str) -> Node:
    # json checks the file, but gives no positions.
    json.loads(text, parse_int=str)
    tokens = TOKEN.finditer(text)
    return _node(next(tokens), tokens)


def _node(first: re.Match[str], tokens: Iterator[re.Match[str]]) -> Node:
    if first[0] not in ("[", "{"):
        literal = string_literal(json.loads(first[0])) if first[0].startswith('"') else first[0]
        return Node(Place(*first.span()), literal)
    inside = []
    while (token := next(tokens))[0] not in ("]", "}"):
        inside.append(_node(token, tokens))
    if first[0] == "[":
        return Node(Place(first.start(), token.end()), items=inside)
    return Node(entries={key.scalar: value for key, value in zip(inside[::2], inside[1::2])})
