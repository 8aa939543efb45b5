"""What a config meant to version 1 of a point's fingerprint, which shows that an older result is unchanged.

It is stored in users' folders, so it must not be corrected: it leaves out directives, rounds JSON's numbers,
and takes an alias for a copy.
"""

from __future__ import annotations

import configparser
import json
from collections.abc import Callable
from typing import Any

import yaml

from . import config_toml
from .config_tree import SLOT
from .config_yaml import STANDARD

# The meaning of a config that version 1 could not read. No stored fingerprint has it.
NO_MATCH = "unreadable"
UNREADABLE = (ValueError, TypeError, RecursionError, AttributeError, configparser.Error, yaml.YAMLError)


def meaning(kind: str, text: str, keys: list[str]) -> str:
    """With a numbered marker as the value of each key."""
    readers: dict[str, Callable[[str], Any]] = {
        "ini": _ini,
        "json": json.loads,
        "toml": config_toml.values,
        "yaml": _yaml,
    }
    try:
        tree = readers[kind](text.replace("\r\n", "\n"))
        for number, key in enumerate(keys):
            _set(tree, key, f"{SLOT}{number}", ignore_case=kind == "ini")
        return _yaml_meaning(tree) if kind == "yaml" else sorted_json(tree)
    except UNREADABLE:
        return NO_MATCH


def sorted_json(tree: Any) -> str:
    return json.dumps(tree, sort_keys=True, default=str)


def _set(tree: Any, dotted: str, marker: str, *, ignore_case: bool) -> None:
    fold = str.lower if ignore_case else str
    keys = list(tree) if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else []
    fitting = [key for key in keys if f"{fold(dotted)}.".startswith(f"{fold(str(key))}.")]
    key = max(fitting, key=lambda key: (len(str(key)), dotted.startswith(str(key))))
    if rest := dotted[len(str(key)) + 1 :]:
        _set(tree[key], rest, marker, ignore_case=ignore_case)
    else:
        tree[key] = marker


def _ini(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, allow_no_value=True, default_section="\0")
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    parser.read_string(text)
    return {section: dict(parser[section]) for section in parser.sections()}


class _Mapping(dict[str, Any]):
    tag = ""


class _Sequence(list[Any]):
    tag = ""


def _yaml(text: str) -> Any:
    """Scalars stay nodes. Today's reader has already refused a text whose aliases stand for too much."""

    def tree(node: Any) -> Any:
        made: _Mapping | _Sequence
        if isinstance(node, yaml.MappingNode):
            if any(key.value == "<<" for key, _ in node.value):
                yaml.constructor.SafeConstructor().flatten_mapping(node)
            made = _Mapping((str(key.value), tree(value)) for key, value in node.value)
        elif isinstance(node, yaml.SequenceNode):
            made = _Sequence(map(tree, node.value))
        else:
            return node
        made.tag = node.tag
        return made

    return tree(yaml.compose(text, yaml.SafeLoader))


def _yaml_meaning(tree: Any) -> str:
    if isinstance(tree, str):
        return json.dumps(tree)
    tag = "" if tree.tag.removeprefix(STANDARD).isalpha() else f"{tree.tag} "
    if isinstance(tree, _Mapping):
        pairs = (f"{json.dumps(key)}: {_yaml_meaning(tree[key])}" for key in sorted(tree))
        return f"{tag}{{{', '.join(pairs)}}}"
    if isinstance(tree, _Sequence):
        return f"{tag}[{', '.join(map(_yaml_meaning, tree))}]"
    return json.dumps(tree.value) if tree.tag == f"{STANDARD}str" else f"{tag}{tree.value}"
