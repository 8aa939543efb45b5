"""A recipe's YAML, with the recipes that it includes."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml

from ...module_utils._host.problem import Problem

# Aliases can make a small file mean a huge one.
MOST_BYTES, MOST_ALIASES, MOST_INCLUDES = 128 << 10, 12, 8


def load(path: Path, depth: int = 0) -> dict[str, Any]:
    document = _parse(path)
    name = document.pop("include", None)
    if name is None:
        return document
    if not isinstance(name, str) or "/" in name or name.startswith("@"):
        raise Problem(
            f"The recipe {path} has an include that is not a file beside it.",
            "Copy that recipe into the same folder, and name it there.",
        )
    if depth == MOST_INCLUDES:
        raise Problem(f"The recipe {path} is {depth} includes deep.", "Check that none includes itself.")
    choices = [path.parent / (name + suffix) for suffix in (".yaml", ".yml", "")]
    return _over(load(next(filter(Path.is_file, choices), choices[-1]), depth + 1), document)


def _over(base: dict[str, Any], own: dict[str, Any], *, values_are_whole: bool = False) -> dict[str, Any]:
    """Mappings merge, and null removes. A default is one value even if it is a mapping."""
    merged = dict(base)
    for key, value in own.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict) and not values_are_whole:
            merged[key] = _over(base[key], value, values_are_whole=True)
        elif value is None:
            merged.pop(key, None)
        elif key == "overrides" and isinstance(value, list):
            merged[key] = value or base.get(key)
        else:
            merged[key] = value
    return merged


def _parse(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise Problem(f"The recipe {path} cannot be read: {error.strerror}.", "Name a YAML file.") from None
    if len(content) > MOST_BYTES:
        raise Problem(
            f"The recipe {path} is larger than {MOST_BYTES >> 10} KiB.", "Name a recipe's YAML file."
        )
    try:
        if sum(isinstance(event, yaml.AliasEvent) for event in yaml.parse(content)) > MOST_ALIASES:
            raise Problem(f"The recipe {path} has more than {MOST_ALIASES} aliases.", "Write them out.")
        document = yaml.safe_load(content)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        # PyYAML's own text quotes the line, which may have a key.
        mark = getattr(error, "problem_mark", None)
        where = f" in line {mark.line + 1}" if mark else ""
        what = getattr(error, "problem", None) or getattr(error, "reason", "a value cannot be read")
        raise Problem(
            f"The recipe {path} is not valid YAML{where}: {what}.", "Mend it, and save it as UTF-8."
        ) from None
    if not isinstance(document, dict):
        raise Problem(f"The recipe {path} is not a mapping.", "Name a sparkrun or spark-vllm-docker recipe.")
    return {str(key): value for key, value in document.items()}
