"""What the fleet has decided and told. Every host has a copy, and copies merge in any order."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .._host.webhook import Event


@dataclass(frozen=True)
class Record:
    """One thing that is on or off: a trouble, or that a host is watched."""

    # Those that it concerns. It goes with any of them.
    hosts: list[str]
    # How often it has turned on or off, and how many of those turns the receiver knows.
    turns: int = 0
    told: int = 0
    # Of the last turns, oldest first.
    untold: list[Event] = field(default_factory=list)
    message: str = ""

    @property
    def is_on(self) -> bool:
        return self.turns % 2 == 1

    def turned(self, event: Event | None) -> Record:
        """Without an event, nobody is told."""
        if not event:
            return Record(self.hosts, self.turns + 1, self.turns + 1)
        # What comes and goes many times while the receiver is away is told once.
        untold = [*self.untold, event] if len(self.untold) < 2 else [event]
        return Record(self.hosts, self.turns + 1, self.turns + 1 - len(untold), untold, event.message)

    def after_telling(self) -> Record:
        """The first of `untold`."""
        return replace(self, told=self.told + 1, untold=self.untold[1:])


Records = dict[str, Record]


def merge(ours: Mapping[str, Record], theirs: Mapping[str, Record]) -> Records:
    merged = dict(ours)
    for key, other in theirs.items():
        own = merged.get(key, other)
        # The last two only settle a tie, the same way on every host.
        latest = max(own, other, key=lambda one: (one.turns, one.told, one.message, repr(one.untold)))
        told = max(own.told, other.told)
        merged[key] = replace(latest, told=told, untold=latest.untold[told - latest.told :])
    return merged


def from_stored(values: Mapping[str, Any]) -> Records:
    return {
        key: Record(**{**record, "untold": [Event(**event) for event in record["untold"]]})
        for key, record in values.items()
    }
