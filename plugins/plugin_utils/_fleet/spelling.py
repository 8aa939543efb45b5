"""Values as the user wrote them, where YAML has silently made something else of them.

YAML reads 10:30 as 630, 010 as 8, 3.10 as 3.1, no as false, and 1e-3 as text. Ansible keeps where each value
came from, so this looks there.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Mapping
from typing import Any

import yaml

# Ansible has no public name for it. The drills try this on the oldest and the newest release.
from ansible._internal._datatag._tags import Origin
from ansible.parsing.vault import EncryptedString

from ...module_utils._host.problem import Problem

WORD = re.compile(r"(?:&\S+\s+)?([-+]?[\w.]+(?:[-+:][\w.]+)*)")
NOT_DECIMAL = re.compile(r"[-+]?(0\d[\d_]*|[\d_]+(:[\d.]+)+)")
LOSES_CHARACTERS = re.compile(r"[-+]?(\d*\.\d+0|0[xb]\w+|\d+_[\d_.]*)")
# Not a long run of digits around an e, which is a hash.
EXPONENT = re.compile(r"[-+]?(\d+\.\d*[eE][-+]?\d{1,2}|\d+[eE][-+]\d{1,2}|\d{1,3}[eE]\d{1,2})")
TRUTH_WORDS = {"yes", "no", "on", "off"}
# Below the first, text, numbers and truth values are all valid, so no type gives a misreading away.
UNTYPED = {"sweep", "rows", "set", "parameters", "placeholders"}
NUMERIC = {"start", "stop", "step", "reference", "offsets", "unit", "uniform", "log_uniform"}


class Spelling:
    def __init__(self, read: Callable[[str], str]) -> None:
        self._lines = functools.cache(lambda path: read(path).removeprefix("\ufeff").splitlines())
        self._collections = functools.cache(self._find_collections)

    def as_meant(self, value: Any, where: str, trail: tuple[object, ...] = ()) -> Any:
        """A copy in plain types, with vaulted values as text. Raises where a reading is in doubt."""
        is_untyped = bool(UNTYPED.intersection(trail)) and not (
            "sweep" in trail[:-2] and NUMERIC & {*trail[-2:]}
        )
        if isinstance(value, (Mapping, list, tuple)):
            pairs = list(value.items() if isinstance(value, Mapping) else enumerate(value))
            if UNTYPED.intersection(trail) and any(isinstance(inner, bool) for _, inner in pairs):
                self._refuse_truth_words(value, where)
            if isinstance(value, Mapping):
                return {key: self.as_meant(inner, f"{where}.{key}", (*trail, key)) for key, inner in pairs}
            return [self.as_meant(inner, f"{where}[{index}]", trail) for index, inner in pairs]
        if isinstance(value, str):
            is_number = is_untyped and EXPONENT.fullmatch(value) and self._written(value) == value
            return float(value) if is_number else value
        if isinstance(value, (int, float)) and (written := self._written(value)):
            in_doubt = NOT_DECIMAL.fullmatch(written) or (is_untyped and LOSES_CHARACTERS.fullmatch(written))
            if in_doubt and yaml.safe_load(written) == value:
                if "env" in trail:
                    # It may be a secret.
                    raise Problem(f"{where} was read as another number than is written.", "Quote it.")
                raise _misread(where, written, value)
        return str(value) if isinstance(value, EncryptedString) else value

    def _written(self, value: object) -> str | None:
        """None for a quoted value, and for one that is not from a file."""
        origin = Origin.get_tag(value)
        if not (origin and origin.path and origin.line_num and origin.col_num):
            return None
        line = "".join(self._lines(origin.path)[origin.line_num - 1 : origin.line_num])
        return found[1] if (found := WORD.match(line, origin.col_num - 1)) else None

    def _refuse_truth_words(self, collection: object, where: str) -> None:
        """A truth value carries no origin, so this goes by that of its list or mapping."""
        origin = Origin.get_tag(collection)
        if origin and origin.path and origin.line_num:
            for node in self._collections(origin.path).get((origin.line_num, origin.col_num), []):
                if node.tag.endswith(":bool") and node.value.lower() in TRUTH_WORDS:
                    raise _misread(where, node.value, str(yaml.safe_load(node.value)).lower())

    def _find_collections(self, path: str) -> dict[tuple[int, int], list[yaml.Node]]:
        """The values of each list and mapping of a file, by its line and column."""
        try:
            waiting: list[Any] = [yaml.compose("\n".join(self._lines(path)), yaml.SafeLoader)]
        except yaml.YAMLError:
            return {}
        found: dict[tuple[int, int], list[yaml.Node]] = {}
        for node in waiting:
            place = (node.start_mark.line + 1, node.start_mark.column + 1)
            if isinstance(node, yaml.CollectionNode) and place not in found:
                found[place] = [item[1] if isinstance(item, tuple) else item for item in node.value]
                waiting += found[place]
        return found


def _misread(where: str, written: str, value: object) -> Problem:
    return Problem(f"{where} has {written}, which YAML reads as {value}.", f"Quote it, or write {value}.")
