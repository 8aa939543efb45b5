"""Reading a user's mapping strictly, with errors that name the key."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from ..module_utils._host.problem import Problem
from ..module_utils._host.suggestions import suggest
from ._problems import refusal

IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,59}")


class Faults:
    """Gathers what several readings raise, so that one error lists them all."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []

    def attempt(self, read: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        try:
            return read(*arguments, **options)
        except Problem as problem:
            self.problems.append(problem)

    def refuse_any(self, subject: str) -> None:
        if self.problems:
            raise refusal(subject, self.problems)


class Fields:
    def __init__(self, values: object, where: str, known: Collection[str] | None = None) -> None:
        """`where` is how an error names the mapping. Without `known`, any key will do."""
        if not isinstance(values, Mapping):
            raise Problem(f"{where or 'The job'} is not a mapping.", "Give it as `key: value` lines.")
        self.where = where
        # A key left blank means the default.
        self.values: dict[str, Any] = {}
        for key, value in values.items():
            text(key, f"A key of {where or 'the job'}")
            if known is not None and key not in known:
                raise Problem(f"{self.at(key)} is not a known key.", suggest(key, known))
            if value is not None:
                self.values[key] = value

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def at(self, key: str) -> str:
        return f"{self.where}.{key}" if self.where else key

    def require(self, key: str) -> Any:
        if key not in self:
            raise Problem(f"{self.at(key)} is missing.", "Add it.")
        return self.values[key]

    def text(self, key: str, default: str | None = None) -> str:
        return text(self.require(key), self.at(key)) if key in self or default is None else default

    def choice(self, key: str, choices: Sequence[str]) -> str:
        """The first is the default."""
        value = self.text(key, choices[0]).strip().lower()
        if value not in choices:
            raise Problem(f"{self.at(key)} is {value!r}.", f"Use one of: {', '.join(choices)}.")
        return value

    def flag(self, key: str) -> bool:
        value = self.values.get(key, False)
        # As `-e name=true` gives it.
        value = {"true": True, "false": False}.get(value.lower(), value) if isinstance(value, str) else value
        if not isinstance(value, bool):
            raise Problem(f"{self.at(key)} is {value!r}.", "Give true or false.")
        return value

    def whole(self, key: str, default: int | None = None, *, least: int = 1, most: int = 10**9) -> int:
        if key not in self and default is not None:
            return default
        value = self.require(key)
        value = int(value) if isinstance(value, str) and re.fullmatch(r"\s*\d{1,30}\s*", value) else value
        is_number = isinstance(value, (int, float)) and not isinstance(value, bool) and math.isfinite(value)
        if not is_number or value != int(value) or not least <= value <= most:
            raise Problem(f"{self.at(key)} is {value!r}.", f"Give a whole number from {least} to {most:,}.")
        return int(value)

    def items(self, key: str) -> list[Any]:
        """One item needs no list around it."""
        value = self.values.get(key, [])
        return list(value) if isinstance(value, (list, tuple)) else [value]

    def texts(self, key: str) -> list[str]:
        return [text(item, f"An item of {self.at(key)}") for item in self.items(key)]

    def part(self, key: str, known: Collection[str] | None = None) -> Fields:
        return Fields(self.values.get(key, {}), self.at(key), known)


def text(value: object, where: str) -> str:
    if not isinstance(value, str):
        # YAML has made 3.1 of 3.10 and 630 of 10:30, and there is no way back.
        raise Problem(f"{where} was read as {value!r}, not as text.", "Quote it.")
    if re.search("[\0\ud800-\udfff]", value):
        raise Problem(f"{where} has a character that no program can be given.", "Remove it.")
    return str(value)


def plain_name(value: object, where: str) -> str:
    if not NAME.fullmatch(found := text(value, where)):
        raise Problem(
            f"{where} is {found!r}.", "Use up to 60 letters, digits and inner '_', '.', '+' or '-'."
        )
    return found


def file_name(value: object, where: str) -> str:
    found = text(value, where)
    if not found or "/" in found or found in (".", "..") or len(found.encode()) > 255:
        raise Problem(f"{where} is {found!r}.", "Give a file's name, without a folder.")
    return found
