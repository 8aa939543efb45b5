"""The user's network files: which are set aside, and which stand in the way."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from .._problems import HostProblem
from .ports import Port
from .surveys import Surveyed


def on_cabled_ports(host: Surveyed, cabled: Collection[str]) -> dict[str, list[str]]:
    """Each file, bond or DHCP client that configures a cabled port, with all its RDMA ports."""
    claims = host.seen.claims
    found = dict.fromkeys(claim for netdev, own in claims.items() if netdev in cabled for claim in own)
    return {claim: [netdev for netdev, own in claims.items() if claim in own] for claim in found}


def why_it_stays(host: Surveyed, claim: str, cabled: Collection[str]) -> str | None:
    """Without a file that configures anything else, the host could be cut off at its next boot."""
    if claim not in host.seen.movable:
        return "it is no readable file of netplan, NetworkManager or systemd-networkd under /etc"
    facts = host.facts
    # A port with no cable serves nothing, and the vendor's files name those too.
    in_other_use = [
        netdev
        for netdev, port in facts.ports.items()
        if claim in host.seen.claims[netdev]
        and (netdev == facts.management_netdev or (port.state == "up" and netdev not in cabled))
    ]
    others = [*host.seen.movable[claim], *in_other_use]
    return f"it also configures {', '.join(others)}" if others else None


def can_take_over(host: Surveyed, cabled: Collection[str]) -> bool:
    return not any(why_it_stays(host, claim, cabled) for claim in on_cabled_ports(host, cabled))


def staying(name: str, host: Surveyed, cabled: Collection[str]) -> Iterator[HostProblem]:
    """What keeps a host from being taken over."""
    for claim, netdevs in on_cabled_ports(host, cabled).items():
        if reason := why_it_stays(host, claim, cabled):
            yield HostProblem(
                name,
                f"roce_mesh_take_over will not set {claim} aside: {reason}.",
                f"Take {', '.join(netdev for netdev in netdevs if netdev in cabled)} out of it yourself, and "
                "apply the change. If it works as it is, set roce_mesh_take_over: false for this host.",
            )


def in_the_way(port: Port, claims: list[str]) -> HostProblem:
    return port.problem(
        f"is also configured by {' and '.join(claims)}, which meshfleet will not overwrite.",
        "Take the port out of that, or give it a fixed address there, and apply the change.",
    )
