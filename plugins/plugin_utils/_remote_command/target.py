"""How to run a line of shell on one host."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Sudo:
    program: str
    password: str | None = field(repr=False)


@dataclass(frozen=True)
class Target:
    name: str
    # The program and its arguments, which the line follows.
    shell: list[str]
    environment: Mapping[str, str] | None = field(repr=False)
    # Its meshfleet_home, which may begin with a tilde.
    home: str
    # Read only where it is needed, since a vault may hold the password.
    sudo: Callable[[], Sudo]
    connect_seconds: float
    # Whether the user chose those seconds, which then hold even when the other hosts have answered.
    has_own_timeout: bool
