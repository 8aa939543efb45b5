"""Marking the keys to be set in a config of any format. The rest of its text stays as it is."""

from __future__ import annotations

import configparser
import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from ...module_utils._host.problem import Problem
from ...module_utils._host.suggestions import suggest
from . import config_ini, config_json, config_toml, config_yaml
from .config_tree import SLOT, Node, Place, splice

PARSERS = {
    "ini": config_ini.parse,
    "json": config_json.parse,
    "toml": config_toml.parse,
    "yaml": config_yaml.parse,
}
QUOTES = {"ini": "", "json": '"', "toml": '"', "yaml": '"'}
SUFFIXES = {".ini": "ini", ".cfg": "ini", ".json": "json", ".toml": "toml", ".yaml": "yaml", ".yml": "yaml"}


@dataclass(frozen=True)
class _Found:
    names: tuple[str, ...]
    node: Node
    # The value's place, or that of the outermost alias that leads to it.
    place: Place
    alias: Node | None


@contextlib.contextmanager
def reading(kind: str, where: str) -> Iterator[None]:
    try:
        yield
    except config_yaml.TooLargeError as error:
        raise Problem(f"{where} is too large: {error}.", "Use fewer, or name it under `files`.") from None
    except RecursionError:
        raise Problem(f"{where} is nested too deeply.", "Flatten it, or name it under `files`.") from None
    except (ValueError, configparser.Error, yaml.YAMLError) as error:
        cause = f"{where} is not valid {kind.upper()}: {' '.join(str(error).split())}"
        raise Problem(cause, "Correct the file.") from None


def no_settings(where: str) -> Problem:
    return Problem(f"{where} has no settings.", "Correct the file, or its path.")


def mark(kind: str, text: str, keys: list[str], where: str) -> tuple[str, str]:
    """The text with a numbered marker as the value of each key, and the meaning of that text."""
    with reading(kind, where):
        root = PARSERS[kind](text)
        if not root.children:
            raise no_settings(where)
        pending = dict(enumerate(keys))
        _refuse_overlaps([_find(root, key, kind, where).names for key in keys])
        # A key takes two rounds at most: one writes out the alias above it, and one sets it.
        for _ in range(2 * len(keys)):
            if not pending:
                break
            found = {slot: _find(root, key, kind, where) for slot, key in pending.items()}
            text = splice(text, _next_edits(found, QUOTES[kind]))
            try:
                root = PARSERS[kind](text)
                marks = {slot: _find(root, key, kind, where).node.scalar for slot, key in enumerate(keys)}
            except (ValueError, yaml.YAMLError, Problem):
                break
            pending = {slot: key for slot, key in enumerate(keys) if marks[slot] != f'"{SLOT}{slot}"'}
        if pending:
            raise Problem(
                f"{where} would not hold a new value for {' or '.join(pending.values())}.",
                "Write it as `key: value`, with no anchor inside the value that is used elsewhere.",
            )
        # Half of a surrogate pair, which an escape can give, could not be sent to a host.
        return text, root.one_line(sort_keys=True).encode(errors="backslashreplace").decode()


def _next_edits(found: dict[int, _Found], quote: str) -> list[tuple[Place, str]]:
    """An alias is written out only once all above it in the file is set, since it repeats some of that."""
    edits = [(one.place, f"{quote}{SLOT}{slot}{quote}") for slot, one in found.items() if not one.alias]
    if edits:
        return edits
    first = min(found.values(), key=lambda one: one.place.start)
    assert first.alias
    return [(first.place, first.alias.one_line(sort_keys=False))]


def _find(root: Node, dotted: str, kind: str, where: str) -> _Found:
    """A key must be in the file already: a misspelt one would make every point the same."""
    fold = str.lower if kind == "ini" else str
    node, alias, names, rest = root, None, list[str](), dotted
    while not names or rest:
        alias = alias or (node if node.is_alias else None)
        children = node.children
        # A key may itself hold dots, so the longest that fits wins, and then the one in the right case.
        fitting = [name for name in children if f"{fold(rest)}.".startswith(f"{fold(name)}.")]
        if not fitting:
            remedy = f"Add it to the file. {suggest(rest.split('.')[0], list(children))}"
            raise Problem(f"config.set names {dotted}, which {where} does not have.", remedy)
        names.append(max(fitting, key=lambda name: (len(name), rest.startswith(name))))
        node, rest = children[names[-1]], rest[len(names[-1]) + 1 :]
    if node.obstacle:
        raise Problem(f"config.set names {dotted}, which {where} {node.obstacle[0]}.", node.obstacle[1])
    place = (alias or node).place
    if node.entries is not None or not place:
        raise Problem(f"config.set names {dotted}, which is a whole section of {where}.", "Name a key in it.")
    return _Found(tuple(names), node, place, alias)


def _refuse_overlaps(paths: list[tuple[str, ...]]) -> None:
    for outer, inner in itertools.pairwise(sorted(paths)):
        if inner[: len(outer)] == outer:
            raise Problem(f"config.set gives {'.'.join(inner)} two values.", "Keep one.")
