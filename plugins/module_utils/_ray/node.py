"""A node's plan and the cluster's members, as a node stores them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .._host.digests import digest
from .._host.messages import Message


@dataclass(frozen=True)
class Gpus(Message):
    count: int
    kind: str
    unified: bool
    # As their driver numbers them. Empty where they are its first ones.
    indices: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Node(Message):
    name: str
    is_head: bool
    version: str
    python_version: str
    address: str
    on_tailnet: bool
    cpus: int
    gpus: Gpus
    memory_bytes: int
    object_store_bytes: int
    labels: dict[str, str]
    resources: dict[str, float]
    ports: dict[str, int]
    # The planner sets these four once it has the head's node.
    head_address: str = ""
    head_port: int = 0
    dashboard_host: str = ""
    dashboard_url: str | None = None
    log_bytes: int | None = None

    @classmethod
    def from_stored(cls, values: dict[str, Any]) -> Node:
        return cls(**{**values, "gpus": Gpus(**values["gpus"])})

    @property
    def port_numbers(self) -> set[int]:
        return {*self.ports.values(), *range(self.ports["first_worker"], self.ports["last_worker"])}

    @property
    def probed_ports(self) -> list[int]:
        """Those that other nodes try. The first is open on every node that is up."""
        return [self.ports[name] for name in ("node_manager", "last_worker", "gcs") if name in self.ports]


@dataclass(frozen=True)
class Roster(Message):
    # Each member's address.
    members: dict[str, str] = field(default_factory=dict)
    # Its `probed_ports`, once a run has included it.
    ports: dict[str, list[int]] = field(default_factory=dict)

    def digest(self) -> str:
        return digest([sorted(self.members.items()), sorted(self.ports.items())])
