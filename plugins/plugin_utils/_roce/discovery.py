"""Which ports share a cable or a switch, from the probes that each has heard."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ...module_utils._roce.contract import Probed
from .._problems import HostProblem
from .cabling import End, by_subnet
from .ports import Port, listed


def segments(ports: Sequence[Port], probed: Mapping[str, Mapping[str, Probed]]) -> list[list[Port]]:
    """A half hears both halves at the far end, so it is physical ports that are joined."""
    owners = {port.mac: (port.host, port.port) for port in ports}
    joined: dict[End, set[End]] = {(port.host, port.port): {(port.host, port.port)} for port in ports}
    for port in ports:
        near = (port.host, port.port)
        result = probed[port.host].get(port.netdev)
        for mac in result.heard if result else []:
            far = owners.get(mac, near)
            if joined[far] is not joined[near]:
                both = joined[near] | joined[far]
                joined.update(dict.fromkeys(both, both))
    found: dict[int, list[Port]] = {}
    for port in ports:
        if len(ends := joined[port.host, port.port]) > 1:
            found.setdefault(id(ends), []).append(port)
    return list(found.values())


def links(found: Sequence[list[Port]]) -> list[list[Port]]:
    """The ports that belong in one subnet: one function of a cable, or of one cable a host to a switch."""
    grouped: dict[tuple[int, int, int], list[Port]] = {}
    for number, segment in enumerate(found):
        cables: dict[str, set[int]] = {}
        for port in segment:
            cables.setdefault(port.host, set()).add(port.port)
        for port in segment:
            grouped.setdefault(
                (number, sorted(cables[port.host]).index(port.port), port.function), []
            ).append(port)
    return [link for _, link in sorted(grouped.items()) if len(link) > 1]


def loops(found: Sequence[list[Port]]) -> Iterator[HostProblem]:
    for segment in found:
        if len({port.host for port in segment}) == 1:
            cause = f"Its ports {', '.join(port.netdev for port in segment)} reach only each other."
            yield HostProblem(segment[0].host, cause, "Cable each to another host of the group.")


def miscabled(ports: Sequence[Port], found: Sequence[list[Port]], remedy: str) -> Iterator[HostProblem]:
    """Ports whose addresses say that they share a cable, while the probes say otherwise."""
    segment_of = {port: segment for segment in found for port in segment}
    for subnet, (first, *mates) in by_subnet(port for port in ports if port.up).items():
        reached = segment_of.get(first, [])
        if apart := [mate for mate in mates if mate not in reached and mate.host != first.host]:
            others = [port for port in reached if port.host != first.host and port.function == first.function]
            leads = f"leads to {listed(others[:3])}" if others else "carries nothing from the group"
            yield first.problem(f"shares {subnet} with {listed(apart)}, but its cable {leads}.", remedy)
