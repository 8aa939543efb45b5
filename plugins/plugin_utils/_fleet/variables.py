"""The one way to check a role's variables beyond their types. One error lists every fault."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from ...module_utils._host.problem import Problem
from .._fields import IDENTIFIER
from .._sizes import parse_size

Built = TypeVar("Built")


class Variables:
    """One host's, by their names without the role's prefix. They have the types and defaults of its spec."""

    def __init__(self, role: str, values: Mapping[str, Any]) -> None:
        self.problems: list[Problem] = []
        self._role = role
        self._values = dict(values)

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def __setitem__(self, name: str, value: object) -> None:
        self._values[name] = value

    def refuse(self, cause: str, remedy: str) -> None:
        self.problems.append(Problem(cause, remedy))

    def refuse_value(self, name: str, remedy: str) -> None:
        """It shows the value, so it is not for a secret."""
        self.refuse(f"{self._role}_{name} is {self[name]!r}.", remedy)

    def convert(self, name: str, read: Callable[[Any], object]) -> None:
        """Replace a value that is set by what `read` makes of it. That may raise a Problem."""
        try:
            if self[name] is not None:
                self[name] = read(self[name])
        except Problem as problem:
            self.problems.append(problem)

    def within(self, name: str, least: int, most: int) -> None:
        value = self[name]
        if value is not None and (isinstance(value, bool) or not least <= value <= most):
            self.refuse_value(name, f"Give a whole number from {least} to {most}.")

    def size(self, name: str) -> None:
        """Convert to bytes."""
        self.convert(name, lambda value: size(value, f"{self._role}_{name}"))

    def absolute_path(self, name: str) -> None:
        if self[name] and not self[name].startswith("/"):
            self.refuse_value(name, "Give its absolute path on the host.")

    def environment(self, name: str) -> None:
        """The values may be secrets, so no error shows one."""
        for key, value in self[name].items():
            if not IDENTIFIER.fullmatch(str(key)):
                self.refuse(
                    f"{self._role}_{name} has the name {key!r}.", "Use letters, digits and underscores."
                )
            elif not isinstance(value, str):
                self.refuse(f"{self._role}_{name}.{key} was not read as text.", "Quote it.")
            elif "\0" in value:
                self.refuse(f"{self._role}_{name}.{key} has a NUL character.", "Remove it.")

    def build(self, kind: type[Built], **others: object) -> Built:
        """A dataclass whose fields are named as the variables are. Give it no field for a secret."""
        names = (field.name for field in dataclasses.fields(kind))  # type: ignore[arg-type]
        return kind(**{name: self[name] for name in names if name not in others}, **others)


def size(value: object, where: str) -> int:
    found = parse_size(value)
    if found is None:
        raise Problem(f"{where} is {value!r}, which is no size.", "Write it as 512MiB or 8GiB.")
    return found
