"""YAML as a config tree, from PyYAML's events, which have positions and ask nothing of keys and tags."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any
from urllib.parse import quote

import yaml

from ...module_utils._batch.points import string_literal
from .config_tree import SLOT, Node, Place, line_break

# Aliases can make a small file mean a huge one.
MOST_ALIASED_BYTES = 4 << 20
STANDARD = "tag:yaml.org,2002:"
MERGE = "<<"
# A node's anchor and tag, with the comments between them and its value.
PROPERTIES = re.compile(r"(?:[&!]\S*(?:\s+(?:#.*)?)*)*")
BLOCK_HEADER = re.compile(r"[|>][-+\d]*( +#[^\r\n]*)")
REST_OF_LINE = re.compile(r"[^\r\n]*")
# Text to PyYAML, but without quotes some programs read it as a number or a boolean: 1e-3, 0o17, y.
TYPED_ELSEWHERE = re.compile(r"[-+]?\.?\d[\w.+-]*|[yYnN]")
# As Hydra reads them: up to the first line of any other kind.
HEADER = re.compile(r"(?:\s*#[ \t]*@.*)*")


class TooLargeError(Exception):
    pass


def parse(text: str) -> Node:
    documents = _Composer(text).documents()
    root = documents[0] if len(documents) == 1 else Node(items=documents)
    return replace(root, tag=" ".join([*directives(text), *root.tag.split()]))


def directives(text: str) -> list[str]:
    """The comments that a program obeys, such as `# @package _global_`."""
    return [f"# {' '.join(line.split())}" for line in re.findall(r"@.*", _match(HEADER, text, 0)[0])]


def _match(pattern: re.Pattern[str], text: str, start: int, end: int | None = None) -> re.Match[str]:
    """For a pattern that may match nothing."""
    found = pattern.match(text, start, len(text) if end is None else end)
    assert found
    return found


class _Composer:
    def __init__(self, text: str) -> None:
        self._text, self._line_break = text, line_break(text)
        self._parser: Any = yaml.SafeLoader(text)
        # Each with its size in bytes, once aliases are written out.
        self._anchors: dict[str, tuple[Node, int]] = {}
        self._bytes = self._aliased_bytes = 0
        # Where the last value that was read ends.
        self._end = 0

    def documents(self) -> list[Node]:
        found = []
        while event := self._parser.get_event():
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors.clear()
                root = self._node()
                if event.version:
                    root = replace(root, tag="%YAML {}.{} {}".format(*event.version, root.tag))
                # A stray --- adds no document.
                if root.scalar or root.items is not None or root.entries is not None:
                    found.append(root)
        return found

    def _node(self) -> Node:
        event = self._parser.get_event()
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if event.anchor:
            # For an alias inside the node itself.
            self._anchors[event.anchor] = (Node(scalar=f"*{event.anchor}"), 0)
        bytes_before = self._bytes
        self._bytes += 2 + len(event.tag or "")
        start = _match(PROPERTIES, self._text, event.start_mark.index, event.end_mark.index).end()
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(event, start)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = self._list(event, start)
        else:
            node = self._mapping(event)
        if event.anchor:
            self._anchors[event.anchor] = (node, self._bytes - bytes_before)
        return node

    def _alias(self, event: Any) -> Node:
        if event.anchor not in self._anchors:
            raise ValueError(f"the alias *{event.anchor} in line {event.start_mark.line + 1} has no anchor")
        node, size = self._anchors[event.anchor]
        self._bytes += size
        self._aliased_bytes += size
        if self._aliased_bytes > MOST_ALIASED_BYTES:
            raise TooLargeError(f"its aliases stand for more than {MOST_ALIASED_BYTES >> 20} MiB")
        self._end = event.end_mark.index
        return replace(node, place=Place(event.start_mark.index, self._end), is_alias=True)

    def _scalar(self, event: Any, start: int) -> Node:
        # A block takes the line breaks after it.
        self._end = start + len(self._text[start : event.end_mark.index].rstrip(" \r\n"))
        comment = BLOCK_HEADER.match(self._text, start, self._end)
        place = Place(start, self._end, " " if start == self._end else "", comment[1] if comment else "")
        literal, tag = string_literal(event.value), event.tag
        self._bytes += len(literal.encode(errors="replace"))
        unquoted_tag = self._parser.resolve(yaml.ScalarNode, event.value, (True, False))
        is_text = unquoted_tag == f"{STANDARD}str"
        if not tag and not event.style:
            return Node(
                place, literal if is_text and not TYPED_ELSEWHERE.fullmatch(event.value) else event.value
            )
        if tag == unquoted_tag and not is_text:
            return Node(place, event.value)
        if tag == f"{STANDARD}str" and not event.value.startswith(SLOT):
            return Node(place, literal)
        return Node(place, literal, tag=_tag(tag))

    def _list(self, event: Any, start: int) -> Node:
        items = []
        while not self._ends(event):
            items.append(self._node())
        # Dashes may stand right under their key, and no other value may.
        is_unindented = not event.flow_style and event.end_mark.index > start
        return Node(Place(start, self._end, "  " if is_unindented else ""), items=items, tag=_tag(event.tag))

    def _mapping(self, event: Any) -> Node:
        own, merged = {}, {}
        while not self._ends(event):
            column = self._parser.peek_event().start_mark.column
            key, value = self._node().one_line(sort_keys=True) or "null", self._node()
            sources = [value] if value.items is None else value.items
            if key != MERGE or any(source.entries is None for source in sources):
                own[key] = value
                continue
            # To be set here alone, a merged key is written after the merge.
            if event.flow_style:
                end, separator = self._end, ", "
            else:
                end = _match(REST_OF_LINE, self._text, self._end).end()
                separator = self._line_break + " " * column
            for source in reversed(sources):
                for name, node in (source.entries or {}).items():
                    merged[name] = replace(node, place=Place(end, end, f"{separator}{name}: "), is_alias=True)
        return Node(entries={**merged, **own}, tag=_tag(event.tag))

    def _ends(self, start_event: Any) -> bool:
        if not self._parser.check_event(yaml.CollectionEndEvent):
            return False
        end = self._parser.get_event().end_mark.index
        # A block's end is only marked at whatever follows it.
        if start_event.flow_style:
            self._end = end
        return True


def _tag(tag: str | None) -> str:
    if not tag or tag in (f"{STANDARD}map", f"{STANDARD}seq"):
        return ""
    return f"!<{quote(tag, safe='!:,/')}>"
