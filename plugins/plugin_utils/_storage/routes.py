"""Over which network a client reaches the server."""

from __future__ import annotations

import ipaddress
from dataclasses import dataclass

from ...module_utils._host.machine import Machine
from ...module_utils._host.network import LOOPBACK, TAILNET
from ...module_utils._host.problem import Problem
from ...module_utils._storage.contract import Observed
from ...module_utils._storage.node import Client
from .._fleet import addresses
from .settings import Settings

# Stands for the address of a server that check mode has not joined to a network.
PENDING = "<the server's address>"


@dataclass(frozen=True)
class Host:
    settings: Settings
    seen: Observed

    @property
    def machine(self) -> Machine:
        assert self.seen.machine
        return self.seen.machine


@dataclass(frozen=True)
class Route:
    network: str
    server_address: str
    client: Client


def choose(client: Host, server: Host, *, check_mode: bool) -> Route:
    if client is server:
        return Route("loopback", LOOPBACK, Client([LOOPBACK], on_tailnet=False))
    if client.settings.address:
        return _named(client, server)
    if route := _over_the_fabric(client, server):
        return route
    here, there = client.machine.tailnet_address, server.machine.tailnet_address
    if here and there:
        return Route("tailnet", there, Client([here], on_tailnet=True))
    if check_mode:
        return Route("tailnet", PENDING, Client([], on_tailnet=True))
    # NFS trusts addresses and encrypts nothing, so no other network is chosen unasked.
    raise Problem(
        "It shares neither the tailnet nor a fabric cable with the server.",
        "Put both in the group tailnet. On a network that you trust, set storage_address for both.",
    )


def _named(client: Host, server: Host) -> Route:
    if not (client.settings.address and server.settings.address):
        raise Problem("storage_address is set here, but not for the server.", "Set it for both.")
    here = addresses.named(client.settings.address, client.machine.addresses, variable="storage_address")
    there = addresses.named(
        server.settings.address, server.machine.addresses, variable="The server's storage_address"
    )
    return Route("named", there.address, Client([here.address], there.interface == TAILNET))


def _over_the_fabric(client: Host, server: Host) -> Route | None:
    """Only by a cable or a switch: a ring's relays are for RDMA."""
    own = _on_the_fabric(client)
    for there in _on_the_fabric(server):
        # With two ports in the network, the kernel may send from either.
        if near := [str(here.ip) for here in own if here.network == there.network]:
            return Route("fabric", str(there.ip), Client(near, on_tailnet=False))
    return None


def _on_the_fabric(host: Host) -> list[ipaddress.IPv4Interface]:
    live = {one.address for one in host.machine.addresses}
    return [one for one in map(ipaddress.IPv4Interface, host.seen.fabric) if str(one.ip) in live]
