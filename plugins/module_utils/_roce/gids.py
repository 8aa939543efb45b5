"""A port's GID table, in which RDMA programs name an address by its index."""

from __future__ import annotations

import ipaddress
from dataclasses import dataclass

from .._host.host import wait_for
from . import preserve
from .sysfs import Port

# The kernel fills the table from the start, and a port has a few addresses at most.
SLOTS = 32


@dataclass(frozen=True)
class Gid:
    # Of the address's RoCE v2 entry.
    index: int | None
    # Where that would be if the address were added again. It differs after a drift.
    settled: int | None

    @property
    def drifted(self) -> bool:
        return self.index is None or self.index != self.settled


def of(port: Port, ipv4: str | None) -> Gid:
    if not ipv4:
        return Gid(None, None)
    wanted = ipaddress.IPv6Address(f"::ffff:{ipv4.partition('/')[0]}")
    table = [ipaddress.IPv6Address(port.rdma(f"ports/1/gids/{slot}") or "::") for slot in range(SLOTS)]
    own = [
        slot
        for slot, gid in enumerate(table)
        if gid == wanted and port.rdma(f"ports/1/gid_attrs/ndevs/{slot}") == port.netdev
    ]
    index = next((slot for slot in own if port.rdma(f"ports/1/gid_attrs/types/{slot}") == "RoCE v2"), None)
    free = [slot for slot, gid in enumerate(table) if gid.is_unspecified or slot in own]
    # A ConnectX enters each address twice, for RoCE v1 first.
    place = 1 if port.is_connectx else 0
    return Gid(index, free[place] if len(free) > place else index)


def repair(port: Port, ipv4: str) -> None:
    # Restoring the address, unlike adding it, keeps its flags and the routes through it.
    with preserve.addresses_and_routes(port.host, [port.netdev]):
        port.host.must(
            ["ip", "address", "delete", ipv4, "dev", port.netdev],
            doing=f"add {ipv4} to {port.netdev} again",
            remedy="Bring the port down and up with the host's network manager.",
        )
        wait_for(lambda: of(port, ipv4).index is None, 5)
    wait_for(lambda: not of(port, ipv4).drifted, 10)
