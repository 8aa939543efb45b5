"""The fenced blocks, headings and links of a Markdown page."""

import re
import textwrap
from dataclasses import dataclass

FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)
HEADING = re.compile(r"^#+ +(.+)$", re.MULTILINE)


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    line: int


def blocks(page):
    return [Block(found[2], textwrap.dedent(found[3]), _line(page, found)) for found in FENCE.finditer(page)]


def headings(page):
    """Each heading's line number and text."""
    prose = _prose(page)
    return [(_line(prose, found), found[1]) for found in HEADING.finditer(prose)]


def anchors(page):
    """As GitHub makes them, which numbers a heading that repeats."""
    names = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for _, text in headings(page)]
    repeats = [names[:index].count(name) for index, name in enumerate(names)]
    return {f"{name}-{repeat}" if repeat else name for name, repeat in zip(names, repeats)}


def links(page):
    return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", _prose(page)))


def _prose(page):
    return FENCE.sub(lambda found: "\n" * found[0].count("\n"), page)


def _line(page, found):
    return page.count("\n", 0, found.start()) + 1
