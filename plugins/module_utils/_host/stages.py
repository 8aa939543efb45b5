"""A stage is one round trip to a host. A subject's contract.py declares its stages, with their types."""

from __future__ import annotations

import enum
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from .changes import Changes
from .host import Host

Request = TypeVar("Request")
Reply = TypeVar("Reply")
Where = TypeVar("Where")


class Effect(enum.Enum):
    # It always runs in check mode, without the lock, and reports no change. Long waits belong here.
    NONE = enum.auto()
    # It holds the host's one lock, except in check mode.
    HOST = enum.auto()
    # It changes only a user's own files, which have their own locks and no ledger.
    USER_FILES = enum.auto()


@dataclass(frozen=True)
class Stage(Generic[Request, Reply]):
    name: str
    effect: Effect
    # The role's no_log variables that it needs, without the role's prefix.
    secrets: tuple[str, ...] = ()
    # Its reply is a secret: the task returns it as `secret`, and needs no_log.
    returns_secret: bool = False


@dataclass(frozen=True)
class Context:
    """What a stage has on a host, besides its request."""

    host: Host
    changes: Changes
    # The ledger's folder on a host that is changed without root.
    home: Path | None = None
    # Those that are set. A mapping is JSON text.
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    # A stage adds to these two for Ansible.
    warnings: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)


class Handlers(Generic[Where]):
    """The function of each stage."""

    def __init__(self) -> None:
        self.by_name: dict[str, tuple[Stage[Any, Any], Callable[[Where, Any], Any]]] = {}

    def handles(
        self, stage: Stage[Request, Reply]
    ) -> Callable[[Callable[[Where, Request], Reply]], Callable[[Where, Request], Reply]]:
        def register(function: Callable[[Where, Request], Reply]) -> Callable[[Where, Request], Reply]:
            self.by_name[stage.name] = (stage, function)
            return function

        return register


def pending(changes: Changes, stages: Mapping[Stage[Any, Any], Callable[[], object]]) -> list[str]:
    """Run stages in check mode, and return the names of those that have work."""
    assert changes.check_mode
    names = []
    for stage, run in stages.items():
        noted = len(changes.diffs)
        run()
        if len(changes.diffs) > noted:
            names.append(stage.name)
    return names
