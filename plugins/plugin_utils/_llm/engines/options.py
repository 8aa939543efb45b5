"""An engine's command line as options, however they are spelled."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from ....module_utils._host.problem import Problem

FLAG = re.compile(r"--|-[A-Za-z]")
# As both engines read them: 1k is 1000, and 1K is 1024.
AMOUNT = re.compile(r"(\d{1,18}(?:\.\d+)?)([kmgtKMGT]?)")


@dataclass(frozen=True)
class Option:
    # In full, with dashes. It is empty for the words before the first flag.
    flag: str
    # What follows the first dot, as in --speculative-config.model.
    key: str
    values: tuple[str, ...]
    # As it was written.
    words: tuple[str, ...]

    @property
    def value(self) -> str:
        if len(self.values) != 1:
            raise Problem(f"{self.flag} has {len(self.values)} values.", "Give it one.")
        return self.values[0]

    def amount(self) -> int:
        found = AMOUNT.fullmatch(self.value.strip())
        if not found or not float(found[1]):
            raise Problem(f"{self.flag} is {self.value!r}.", "Give a positive number, such as 8192 or 8K.")
        base = 1024 if found[2].isupper() else 1000
        return max(1, int(float(found[1]) * base ** " kmgt".index(found[2].lower() or " ")))

    def number(self) -> float:
        if not re.fullmatch(r"\d{1,9}\.?\d*|\.\d+", self.value.strip()):
            raise Problem(f"{self.flag} is {self.value!r}.", "Give a number.")
        return float(self.value)

    def mapping(self) -> dict[str, Any]:
        """From JSON, or from a dotted key and its value."""
        try:
            found = json.loads(self.value)
        except (ValueError, RecursionError):
            found = self.value
        for key in reversed(self.key.split(".") if self.key else []):
            found = {key: found}
        if not isinstance(found, dict):
            raise Problem(f"{self.flag} is not a JSON object.", """Write it as '{"key": "value"}'.""")
        return found


def parse(words: Sequence[str], known: Collection[str]) -> list[Option]:
    """The engines accept the start of a flag for the whole, so that is completed from `known`."""
    groups: list[list[str]] = []
    for word in words:
        if not groups or FLAG.match(word):
            groups.append([])
        groups[-1].append(word)
    return [_option(group, known) for group in groups]


def _option(words: list[str], known: Collection[str]) -> Option:
    if not FLAG.match(words[0]):
        return Option("", "", tuple(words), tuple(words))
    name, equals, attached = words[0].partition("=")
    flag, _, key = name.partition(".")
    flag = flag.replace("_", "-")
    if flag not in known and re.fullmatch(r"-[a-z]\d+", flag):
        flag, equals, attached = flag[:2], "=", flag[2:]
    if flag not in known and flag != "--":
        flag = next((full for full in known if full.startswith(flag)), flag)
    values = [attached, *words[1:]] if equals else words[1:]
    return Option(flag, key, tuple(values), tuple(words))
