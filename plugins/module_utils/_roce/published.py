"""What the fabric offers to other subjects on this host. Each is empty on a host without one."""

from __future__ import annotations

from dataclasses import dataclass

from .._host.host import Host
from .._host.messages import Message
from . import layout, ranks
from .sysfs import Port


@dataclass(frozen=True)
class Membership(Message):
    # In a ring, neighbouring ranks share a cable.
    rank: int
    size: int
    # "pair", "ring" or "switch".
    shape: str
    # All of roce.env.
    environment: dict[str, str]


@dataclass(frozen=True)
class Cable:
    # The card's physical port.
    port: int
    # On every PCIe half.
    has_link: bool
    addresses: list[str]
    # Those of the one host at its other end. Empty for a cable to a switch.
    far_addresses: list[str]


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


def cables(host: Host) -> list[Cable]:
    """Those of the stored plan. It needs no root."""
    plan = layout.load(host, layout.PLAN)
    planned, found = plan.get("ports", {}), []
    for number in sorted({port["port"] for port in planned.values()}):
        halves = {netdev: port for netdev, port in planned.items() if port["port"] == number}
        own = {port["ipv4"].partition("/")[0] for port in halves.values()}
        far = {address for port in halves.values() for address in port["neighbours"]} - own
        has_link = all(Port(host, netdev, port["rdma_device"]).has_link for netdev, port in halves.items())
        is_switched = ranks.from_stored(plan)[2] == "switch"
        found.append(Cable(number, has_link, sorted(own), [] if is_switched else sorted(far)))
    return found
