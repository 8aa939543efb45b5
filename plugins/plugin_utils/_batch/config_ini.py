"""INI as a config tree.

Programs disagree on INI, so lines are read as Python's configparser reads them, with two exceptions that keep
a new value from swallowing its neighbours: a more-indented key is a key, and a line may end in a comment.
"""

from __future__ import annotations

import functools
import json
import re
from dataclasses import dataclass, field, replace

from .config_tree import SLOT, Node, Place, line_break

# Without its indentation and the spaces after it. Whole-line comments are left out.
LINE = re.compile(r"^([^\S\n]*)([^\s#;](?:.*\S)?)", re.MULTILINE)
SECTION = re.compile(r"\[(.+)\]")
KEY = re.compile(r"([^=:]*)([=:]?)\s*")
# What an indented line must look like, not to be more of the value above it.
PLAIN_KEY = re.compile(r"[A-Za-z_][\w.\[\] -]*(=(?!=)|:(\s|$))")
PLAIN_SECTION = re.compile(r"\[[A-Za-z_][^\],]*\]\s*([#;].*)?$")
QUOTED = re.compile(r""""[^"]*"|'[^']*'""")
NUMBER = re.compile(r"[-+]?\.?\d[\d.eE+-]*")


@dataclass
class _Key:
    name: str
    line: re.Match[str]
    # Where its value starts.
    start: int
    has_sign: bool
    # Whether configparser takes it for a part of the value above.
    is_indented: bool
    more: list[re.Match[str]] = field(default_factory=list)
    open_brackets: int = 0
    # Whether a line of its value, outside brackets, looks like a key.
    is_unclear: bool = False

    @property
    def first(self) -> str:
        return self.line.string[self.start : self.line.end()]

    @functools.cached_property
    def may_hold_keys(self) -> bool:
        """As in `scripts =` or `options = a=1`, with `b=2` indented below."""
        return not _without_comment(self.first) or bool(PLAIN_KEY.match(self.first))

    def is_continued_by(self, line: re.Match[str]) -> bool:
        if not self.has_sign or len(line[1]) <= len(self.line[1]):
            return False
        last = _without_comment(self.more[-1][2] if self.more else self.first)
        is_unfinished = self.open_brackets > 0 or last.endswith((",", "\\"))
        looks_new = PLAIN_KEY.match(line[2]) or PLAIN_SECTION.match(line[2])
        return is_unfinished or self.may_hold_keys or not looks_new


def parse(text: str) -> Node:
    sections: dict[str, list[_Key]] = {}
    keys: list[_Key] | None = None
    key, margin = None, None
    for line in LINE.finditer(text):
        is_indented = margin is not None and len(line[1]) > margin
        if key and key.is_continued_by(line):
            key.more.append(line)
            key.is_unclear |= key.open_brackets <= 0 and bool(PLAIN_KEY.match(line[2]))
            key.open_brackets += _opened(line[2])
        elif header := SECTION.match(line[2]):
            if header[1] in sections:
                raise ValueError(f"it has [{header[1]}] twice")
            keys = sections[header[1]] = []
            key, margin = None, margin if is_indented else None
        elif keys is None:
            raise ValueError(f"the line {line[2][:80]!r} comes before any [section]")
        else:
            parts = KEY.match(line[2])
            assert parts
            key = _Key(parts[1].strip(), line, line.start(2) + parts.end(), bool(parts[2]), is_indented)
            key.open_brackets = _opened(key.first)
            keys.append(key)
            margin = margin if is_indented else len(line[1])
    return Node(entries={json.dumps(name): _section(keys) for name, keys in sections.items()})


def continuation(text: str) -> str:
    """What starts a further line of a value, under any key of this file."""
    deepest = max((line[1] for line in LINE.finditer(text) if SLOT in line[2]), key=len, default="")
    return f"{line_break(text)}{deepest}\t"


def _section(keys: list[_Key]) -> Node:
    by_name: dict[str, list[Node]] = {}
    for key in keys:
        by_name.setdefault(json.dumps(key.name), []).append(_value(key))
    twice = ("has more than once", "Keep one.")
    return Node(
        entries={
            name: nodes[0] if len(nodes) == 1 else Node(items=nodes, obstacle=twice)
            for name, nodes in by_name.items()
        }
    )


def _value(key: _Key) -> Node:
    text, last = key.line.string, key.more[-1] if key.more else key.line
    tag = "indented" if key.is_indented else ""
    if not key.has_sign:
        return Node(Place(key.start, key.start, " = "), tag=tag)
    end = last.end() if key.more else key.start + len(_without_comment(key.first))
    before = " " if not key.first and text[key.start - 2].isspace() else ""
    place = Place(key.start, end, before, " " if key.start == end < last.end() else "")
    # What looks like a comment is a part of the value to many programs, so it counts.
    lines = [line.strip() for line in text[key.start : last.end()].split("\n")]
    value = "\n".join([lines[0], *(line for line in lines[1:] if not line.startswith(("#", ";")))])
    node = Node(place, json.dumps(value.split()[0] if value.startswith(SLOT) else value), tag=tag)
    if key.is_unclear or (key.more and key.open_brackets > 0):
        remedy = "If they are keys, indent them no further than it. If they are its value, remove them."
        return replace(node, obstacle=("follows with indented lines that may be keys or its value", remedy))
    return node


def _opened(line: str) -> int:
    plain = QUOTED.sub("", _without_comment(line))
    return sum(map(plain.count, "([{")) - sum(map(plain.count, ")]}"))


def _without_comment(value: str) -> str:
    """Where the sign may be a part of the value, as in `Run #3` and `cd out ; make`, it is taken to be."""
    masked = QUOTED.sub(lambda quoted: "_" * len(quoted[0]), value)
    sign = re.search(r"(?:^|(?<=\s))([#;])(\s|$)?", masked)
    if not sign:
        return value
    before = masked[: sign.start()].rstrip()
    is_one_value = len(re.sub(r",\s+", ",", before).split()) <= 1
    is_spaced = sign[2] is not None
    if NUMBER.fullmatch(before) or (is_spaced and (sign[1] == "#" or is_one_value)):
        return value[: len(before)]
    return value
