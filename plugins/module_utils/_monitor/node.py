"""A host's plan, as it stores it for the service."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from typing import Any

from .._host.messages import Message
from .._host.network import LOOPBACK


@dataclass(frozen=True)
class Member(Message):
    name: str
    port: int
    # Its addresses. An embedded node has neither.
    tailnet: str | None
    lan: str | None
    # It is never reported as down.
    may_sleep: bool = False


@dataclass(frozen=True)
class Node(Message):
    own: Member
    # All that share their alerts, with this host. The first that is up sends them. Empty without alerts.
    members: list[Member]
    # Seconds for which a trouble must last.
    down_after: int
    disk_percent: int
    has_metrics: bool
    # The URL of each of Ray's own.
    exporters: dict[str, str] = field(default_factory=dict)
    has_jobs: bool = False
    # The account as which those and the jobs are read. None if there are neither.
    login_user: str | None = None

    @classmethod
    def from_stored(cls, values: dict[str, Any]) -> Node:
        members = [Member(**member) for member in values["members"]]
        return cls(**{**values, "own": Member(**values["own"]), "members": members})

    @functools.cached_property
    def peers(self) -> dict[str, Member]:
        """The other members to which this host has a way."""
        return {one.name: one for one in self.members if one.name != self.own.name and self.address_of(one)}

    def address_of(self, member: Member) -> str | None:
        if self.own.tailnet and member.tailnet:
            return member.tailnet
        return member.lan if self.own.lan else None

    @property
    def lan_peers(self) -> list[str]:
        """The addresses of those that it does not reach over the tailnet."""
        return [peer.lan for peer in self.peers.values() if peer.lan and self.address_of(peer) == peer.lan]

    @property
    def metrics_target(self) -> str:
        return f"{self.own.tailnet or LOOPBACK}:{self.own.port}"

    @property
    def is_on_loopback(self) -> bool:
        return not self.peers and not (self.has_metrics and self.own.tailnet)

    @property
    def interval(self) -> float:
        """Seconds between looks."""
        return min(10, max(1, self.down_after / 12))
