"""What a config meant to version 1 of a point's fingerprint, by which older results are known to hold.

That version wrote its copies anew, and some came out wrong. What is described here is the right copy, so the
fingerprint of a point that ran with a wrong one does not match.
"""

from __future__ import annotations

import configparser
import json
import re
from decimal import Decimal
from typing import Any

import yaml

from . import config_toml, config_yaml
from .config_tree import SLOT
from .config_yaml import STANDARD

# The meaning of a config that version 1 damaged, or could not read. No stored fingerprint has it.
NO_MATCH = "not copied whole"


def meaning(kind: str, marked: str) -> str:
    """Of a text that config_formats.mark has made."""
    readers = {"ini": _ini, "json": _json, "toml": config_toml.values}
    text = marked.replace("\r\n", "\n")
    try:
        return _yaml(text) if kind == "yaml" else sorted_json(readers[kind](text))
    # configparser has an AttributeError for an indented line under a key without a value.
    except (ValueError, ArithmeticError, RecursionError, AttributeError, configparser.Error, yaml.YAMLError):
        return NO_MATCH


def sorted_json(tree: Any) -> str:
    return json.dumps(tree, sort_keys=True, default=str)


def _ini(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, allow_no_value=True, default_section="\0")
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    # The comment after a value that was set went with it, which did no harm.
    parser.read_string(re.sub(rf"({SLOT}\d+).*", r"\1", text))
    return {section: dict(parser[section]) for section in parser.sections()}


def _json(text: str) -> Any:
    def unrounded(digits: str) -> float:
        if Decimal(repr(float(digits))) != Decimal(digits):
            raise ValueError("digits were lost")
        return float(digits)

    return json.loads(text, parse_float=unrounded)


def _yaml(text: str) -> str:
    has_package = any(line.startswith("# @package") for line in config_yaml.directives(text))
    if has_package or re.search(r"^%YAML +1\.2", text, re.MULTILINE):
        raise ValueError("a directive was lost")
    return _yaml_node(yaml.compose(text, yaml.SafeLoader))


def _yaml_node(node: Any) -> str:
    tag = "" if node.tag.removeprefix(STANDARD).isalpha() else f"{node.tag} "
    if isinstance(node, yaml.SequenceNode):
        return f"{tag}[{', '.join(map(_yaml_node, node.value))}]"
    if isinstance(node, yaml.MappingNode):
        yaml.constructor.SafeConstructor().flatten_mapping(node)
        if not all(isinstance(key, yaml.ScalarNode) for key, _ in node.value):
            raise ValueError("a key was not a scalar")
        values = {key.value: value for key, value in node.value}
        if len(values) < len({(key.tag, key.value) for key, _ in node.value}):
            raise ValueError("keys of two types were taken for one")
        pairs = [f"{json.dumps(key)}: {_yaml_node(values[key])}" for key in sorted(values)]
        return f"{tag}{{{', '.join(pairs)}}}"
    # A value that was set lost its tag, which matters only for a program's own.
    is_text = node.tag == f"{STANDARD}str" or (node.value.startswith(SLOT) and not tag)
    return json.dumps(node.value) if is_text else f"{tag}{node.value}"
