"""Which host gets a file from which. Pure functions."""

from __future__ import annotations

import collections
import enum
import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass

from ....module_utils._firewall import others
from ....module_utils._host.machine import Machine
from ....module_utils._host.network import Address
from ....module_utils._llm.supply.contract import Holdings
from ....module_utils._llm.supply.job import Link
from ..._problems import HostProblem, Refusal

# A host that has lost this many ways to a file gives up.
MOST_LINKS = 6


@dataclass(frozen=True)
class Peer:
    holdings: Holdings
    machine: Machine
    # Each cabled interface's address, with its prefix length.
    fabric: Mapping[str, str]
    # The one that llm_address names.
    address: Address | None
    # A free TCP port.
    port: int
    hub_cache: str | None = None


class Network(enum.IntEnum):
    """The best first."""

    FABRIC = 0
    NAMED = 1
    TAILNET = 2


def links(host: str, source: str, peers: Mapping[str, Peer]) -> dict[Network, Link]:
    """The ways from a host to a source. A LAN counts only if the user has named it."""
    own, other = peers[host], peers[source]
    ends: dict[Network, tuple[str, str]] = {}
    for near in map(ipaddress.ip_interface, sorted(own.fabric.values())):
        for far in map(ipaddress.ip_interface, sorted(other.fabric.values())):
            if near.network == far.network:
                ends.setdefault(Network.FABRIC, (str(near.ip), str(far.ip)))
    if own.address and other.address:
        ends[Network.NAMED] = own.address.address, other.address.address
    if own.machine.tailnet_address and other.machine.tailnet_address:
        ends[Network.TAILNET] = own.machine.tailnet_address, other.machine.tailnet_address
    return {network: _link(source, other, *both) for network, both in ends.items()}


def spread(holders: list[str], lacking: list[str], peers: Mapping[str, Peer]) -> dict[str, list[Link]]:
    """Each lacking host's links, in the order in which it tries them.

    Files are passed on while they arrive, so a chain is as fast as one hop, and two hosts that share their
    source's port each get half of it. Links lead only to hosts placed earlier, so none waits in a circle.
    """
    ways = {
        host: {one: links(host, one, peers) for one in (*holders, *lacking) if one != host}
        for host in lacking
    }
    depths, routes = dict.fromkeys(holders, 0), {}
    load: collections.Counter[str] = collections.Counter()

    def choices(host: str) -> list[tuple[Network, int, int, int, Link]]:
        return [
            (network, load[link.address], depth, number, link)
            for number, (source, depth) in enumerate(depths.items())
            for network, link in ways[host][source].items()
        ]

    while waiting := [host for host in lacking if host not in routes]:
        ranked = {host: sorted(choices(host), key=lambda choice: choice[:4]) for host in waiting}
        reachable = [host for host in waiting if ranked[host]]
        if not reachable:
            raise Refusal([_cut_off(host, list(depths)) for host in waiting])
        host = min(reachable, key=lambda one: ranked[one][0][:3])
        first, *rest = (choice[-1] for choice in ranked[host])
        # If a neighbour dies, those near the source are the likeliest to have the file.
        rest.sort(key=lambda link: depths[link.host])
        routes[host] = [first, *sorted(rest[: MOST_LINKS - 1], key=[one[-1] for one in ranked[host]].index)]
        load[first.address] += 1
        depths[host] = depths[first.host] + 1
    return routes


def _link(source: str, peer: Peer, own_address: str, address: str) -> Link:
    if peer.machine.firewall:
        remedy = others.how_to_open(peer.machine.firewall, [str(peer.port)], [own_address])
        return Link(source, address, peer.port, own_address, remedy)
    return Link(source, address, peer.port, own_address)


def _cut_off(host: str, reached: list[str]) -> HostProblem:
    return HostProblem(
        host,
        f"It shares no tailnet or fabric with {', '.join(reached)}, from which it would get the model.",
        "Put them in the group tailnet. On a network that you trust, set llm_address on each.",
    )
