"""A config as ringdown reads it: an INI file whose values are Python literals, or else text."""

from __future__ import annotations

import ast
import configparser
import io
from typing import Any

Sections = dict[str, dict[str, str]]
DEFAULT = "DEFAULT"


def load(text: str) -> Sections:
    """As written, but with sections and keys in lower case, which is how ringdown looks for them."""
    parser = _plain_parser()
    parser.read_string(text, "the file")
    sections: Sections = {}
    for section in parser.sections():
        name = section if section == DEFAULT else section.strip().lower()
        if name in sections:
            raise configparser.DuplicateSectionError(name)
        sections[name] = dict(parser[section])
    return sections


def dump(sections: Sections) -> str:
    parser, text = _plain_parser(), io.StringIO()
    parser.read_dict(sections)
    parser.write(text)
    return text.getvalue()


def _plain_parser() -> configparser.ConfigParser:
    return configparser.ConfigParser(interpolation=None, default_section="\0")


def interpolated(sections: Sections, section: str, key: str) -> str:
    values = {**sections.get(DEFAULT, {}), **sections.get(section, {})}
    parser = configparser.ConfigParser()
    return configparser.BasicInterpolation().before_get(parser, section, key, values.get(key, ""), values)


def resolved(sections: Sections) -> Sections:
    """As ringdown_pipe stages it: each %(name)s is filled in, which is all that [DEFAULT] is for."""
    return {
        section: {key: interpolated(sections, section, key).replace("%", "%%") for key in values}
        for section, values in sections.items()
        if section != DEFAULT
    }


def value_of(written: str) -> Any:
    try:
        return ast.literal_eval(written)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return written


def is_data_path(key: str) -> bool:
    is_path = key in ("path", "imr_result") or key.endswith("_path")
    return is_path and not key.startswith("out")
