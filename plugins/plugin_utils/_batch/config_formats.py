"""INI, JSON, TOML and YAML configs, each as a tree that can be changed and written back."""

from __future__ import annotations

import configparser
import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import yaml

from ...module_utils._host.problem import Problem

# YAML's aliases can make a small file mean a huge one.
MOST_NODES = 1_000_000
YAML_TEXT = "tag:yaml.org,2002:str"


@dataclass(frozen=True)
class Format:
    # Into mappings and lists.
    load: Callable[[str], Any]
    dump: Callable[[Any], str]
    # The same content gives the same text, whatever the comments, order and spacing.
    meaning: Callable[[Any], str]


def _sorted_json(tree: Any) -> str:
    return json.dumps(tree, sort_keys=True, default=str)


def load_ini(text: str) -> dict[str, dict[str, Any]]:
    # Nothing is interpolated or inherited: the program that reads the copy does that.
    parser = configparser.ConfigParser(interpolation=None, allow_no_value=True, default_section="\0")
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    parser.read_string(text, "the file")
    return {section: dict(parser[section]) for section in parser.sections()}


def dump_ini(tree: dict[str, dict[str, Any]]) -> str:
    parser = configparser.ConfigParser(interpolation=None, allow_no_value=True, default_section="\0")
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    parser.read_dict(tree)
    parser.write(text := io.StringIO())
    return text.getvalue()


def tomlkit() -> Any:
    try:
        import tomlkit
    except ImportError:
        raise Problem(
            "Reading TOML needs the library tomlkit.", "On the controller: pip install tomlkit"
        ) from None
    return tomlkit


class _Mapping(dict[Any, Any]):
    """A YAML mapping by its keys' text. Scalars stay nodes, so `no` and `10:30` are written as they were."""

    def __init__(self, node: yaml.MappingNode) -> None:
        super().__init__()
        self.tag, self.keys_as_written = node.tag, {str(key.value): key for key, _ in node.value}


class _Sequence(list[Any]):
    tag = ""


def _load_yaml(text: str) -> Any:
    budget = iter(range(MOST_NODES))

    # Aliases become copies, so that setting a key changes that key alone.
    def tree(node: Any) -> Any:
        if next(budget, None) is None:
            raise ValueError(f"it has more than {MOST_NODES:,} values")
        if isinstance(node, yaml.MappingNode):
            if any(key.value == "<<" for key, _ in node.value):
                yaml.constructor.SafeConstructor().flatten_mapping(node)
            mapping = _Mapping(node)
            mapping.update((str(key.value), tree(value)) for key, value in node.value)
            return mapping
        if isinstance(node, yaml.SequenceNode):
            sequence = _Sequence(map(tree, node.value))
            sequence.tag = node.tag
            return sequence
        return node

    return tree(yaml.compose(text, yaml.SafeLoader))


def _yaml_node(tree: Any) -> Any:
    if isinstance(tree, _Mapping):
        pairs = [(_yaml_node(tree.keys_as_written[key]), _yaml_node(value)) for key, value in tree.items()]
        return yaml.MappingNode(tree.tag, pairs)
    if isinstance(tree, _Sequence):
        return yaml.SequenceNode(tree.tag, list(map(_yaml_node, tree)))
    if isinstance(tree, str):
        return yaml.ScalarNode(YAML_TEXT, tree, style='"')
    return yaml.ScalarNode(tree.tag, tree.value, style=tree.style)


def _yaml_meaning(tree: Any) -> str:
    if isinstance(tree, _Mapping):
        pairs = (f"{json.dumps(key)}: {_yaml_meaning(tree[key])}" for key in sorted(tree))
        return f"{_own_tag(tree)}{{{', '.join(pairs)}}}"
    if isinstance(tree, _Sequence):
        return f"{_own_tag(tree)}[{', '.join(map(_yaml_meaning, tree))}]"
    if isinstance(tree, str):
        return json.dumps(tree)
    return json.dumps(tree.value) if tree.tag == YAML_TEXT else f"{_own_tag(tree)}{tree.value}"


def _own_tag(tree: Any) -> str:
    return "" if tree.tag.removeprefix("tag:yaml.org,2002:").isalpha() else f"{tree.tag} "


INI = Format(load_ini, dump_ini, _sorted_json)
FORMATS = {
    "ini": INI,
    "json": Format(
        json.loads, lambda tree: json.dumps(tree, indent=2, ensure_ascii=False) + "\n", _sorted_json
    ),
    "toml": Format(
        lambda text: tomlkit().parse(text),
        lambda tree: str(tomlkit().dumps(tree)),
        lambda tree: _sorted_json(tree.unwrap()),
    ),
    "yaml": Format(
        _load_yaml,
        lambda tree: str(yaml.serialize(_yaml_node(tree), allow_unicode=True, width=10**9)),
        _yaml_meaning,
    ),
}
SUFFIXES = {".ini": "ini", ".cfg": "ini", ".json": "json", ".toml": "toml", ".yaml": "yaml", ".yml": "yaml"}


def load(kind: str, text: str, where: str) -> Any:
    try:
        tree = FORMATS[kind].load(text)
    except (ValueError, RecursionError, AttributeError, configparser.Error, yaml.YAMLError) as error:
        cause = f"{where} is not valid {kind.upper()}: {' '.join(str(error).split())}"
        raise Problem(cause, "Correct the file.") from None
    if not tree or not isinstance(tree, (dict, list)):
        raise Problem(f"{where} has no settings.", "Correct the file, or its path.")
    return tree
