"""What the fabric offers to other subjects on this host. Each is empty on a host without one."""

from __future__ import annotations

from dataclasses import dataclass

from .._host.host import Host
from .._host.messages import Message
from . import layout, ranks


@dataclass(frozen=True)
class Membership(Message):
    # In a ring, neighbouring ranks share a cable.
    rank: int
    size: int
    # "pair", "ring" or "switch".
    shape: str
    # All of roce.env.
    environment: dict[str, str]


def membership(host: Host | None = None) -> Membership | None:
    """It needs no root."""
    plan = layout.load(host or Host(), layout.PLAN)
    if not plan.get("ports"):
        return None
    return Membership(*ranks.from_stored(plan), environment=dict(plan["env"]))


def environment(host: Host) -> dict[str, str]:
    """NCCL's and Gloo's variables."""
    return dict(layout.load(host, layout.PLAN).get("env", {}))


def addresses(host: Host) -> dict[str, str]:
    """Each cabled interface's address, with its prefix length."""
    return {netdev: port["ipv4"] for netdev, port in layout.load(host, layout.PLAN).get("ports", {}).items()}
