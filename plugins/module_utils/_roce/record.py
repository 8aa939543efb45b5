"""addresses.json: what our network files hold, and what was there before them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .contract import MTU, Assignment
from .managers import Manager


@dataclass(frozen=True)
class Before:
    """A port as we found it."""

    ipv4: str | None
    mtu: str
    up: bool


@dataclass(frozen=True)
class Entry:
    ipv4: str
    rdma_device: str
    adopted: bool
    before: Before
    mtu: int = MTU

    @property
    def assignment(self) -> Assignment:
        return Assignment(self.ipv4, self.rdma_device, self.adopted, self.mtu)


Entries = dict[str, Entry]


@dataclass(frozen=True)
class Record:
    """The addresses that are in our network files, by interface."""

    manager: Manager | None = None
    ports: Entries = field(default_factory=dict)
    # The files that ours replace, each with the ports that it configured.
    set_aside: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def from_stored(cls, document: Mapping[str, Any]) -> Record:
        if not document.get("manager"):
            return cls()
        ports = {
            netdev: Entry(**{**entry, "before": Before(**entry["before"])})
            for netdev, entry in document["ports"].items()
        }
        return cls(Manager(**document["manager"]), ports, document.get("set_aside", {}))
