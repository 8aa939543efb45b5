"""A fabric's shape and ring order, from the subnets of its links."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from .._problems import HostProblem, refuse_any
from . import mtu
from . import ports as checks
from .ports import Facts, Port, listed

Subnets = Mapping[ipaddress.IPv4Network, list[Port]]
# A host and one of its physical ports.
End = tuple[str, int]
RELAYED_SIZE, LARGEST_RING, FUNCTIONS = 4, 8, (0, 1)
CLOCKWISE, COUNTER_CLOCKWISE = 1, -1
ONE_SUBNET_EACH = "Give each PCIe half of each cable a subnet of its own, or no address and run site.yml."


@dataclass(frozen=True)
class Cabling:
    shape: str
    rank_order: list[str]
    # In cable order for a ring.
    order: list[str]
    # The cabled ports of each host, by function and then physical port.
    ports: Mapping[str, list[Port]]
    # The ports of each subnet.
    links: list[list[Port]]
    # In a ring, each host's physical port that leads to the next.
    clockwise: Mapping[str, int]
    has_relays: bool

    def with_usable_ranks(self) -> Cabling:
        """NCCL joins each rank to the next, so in a ring those must share a cable, in either direction."""
        backwards = [self.order[0], *reversed(self.order[1:])]
        return self if self.rank_order == backwards else replace(self, rank_order=self.order)

    def port(self, rank: int, direction: int, function: int) -> Port:
        host = self.order[rank % len(self.order)]
        return next(
            port
            for port in self.ports[host]
            if port.function == function and (port.port == self.clockwise[host]) == (direction == CLOCKWISE)
        )


def find(facts_by_host: Facts, rank_order: Sequence[str], *, offload: bool, relays: bool = True) -> Cabling:
    checks.check_size(rank_order)
    hosts = list(rank_order)
    ports, problems = checks.parse(facts_by_host, hosts)
    shape = _shape(by_subnet(ports), hosts)
    cabled = _cabled(ports, shape)
    subnets = by_subnet(cabled)
    far_ends, halves_apart = _far_ends(subnets) if shape != "switch" else ({}, [])
    problems += [
        *_links_down(cabled, subnets),
        *checks.unfit(cabled),
        *_bad_subnets(subnets, shape),
        *halves_apart,
        *mtu.unequal(subnets.values()),
    ]
    problems += checks.without_management(facts_by_host, hosts, needed=shape == "ring")
    order, clockwise = hosts, dict[str, int]()
    if shape == "ring":
        problems += _ring_problems(far_ends, cabled, hosts)
        order, clockwise = _walk(far_ends, hosts[0])
    elif shape == "switch":
        problems += _not_on_the_switch(subnets, hosts)
    has_relays = relays and shape == "ring" and len(hosts) == RELAYED_SIZE
    cabling = Cabling(shape, hosts, order, _by_host(cabled), list(subnets.values()), clockwise, has_relays)
    if shape == "ring" and len(hosts) >= RELAYED_SIZE:
        problems += _used_for_management(cabled, facts_by_host)
    if has_relays:
        problems += _unfit_to_relay(cabling, offload=offload)
    refuse_any(problems)
    return cabling


def by_subnet(ports: Iterable[Port]) -> dict[ipaddress.IPv4Network, list[Port]]:
    subnets: dict[ipaddress.IPv4Network, list[Port]] = {}
    for port in ports:
        if port.address:
            subnets.setdefault(port.address.network, []).append(port)
    return subnets


def _by_host(ports: Iterable[Port]) -> dict[str, list[Port]]:
    hosts: dict[str, list[Port]] = {}
    for port in ports:
        hosts.setdefault(port.host, []).append(port)
    return hosts


def _shape(subnets: Subnets, hosts: list[str]) -> str:
    if len(hosts) == 2:
        return "pair"
    sizes = [len(_by_host(ports)) for ports in subnets.values()]
    # One stray address must not turn a ring into a switch, nor one missing host a switch into a ring.
    return "switch" if sum(size for size in sizes if size > 2) > 2 * sizes.count(2) else "ring"


def _cabled(ports: list[Port], shape: str) -> list[Port]:
    """The ports that are up, and those that are down and would have to be up."""
    live_ends = {(port.host, port.port) for port in ports if port.up}
    live_subnets = by_subnet(port for port in ports if port.up)
    cables = {host: len({port.port for port in own if port.up}) for host, own in _by_host(ports).items()}
    return [
        port
        for port in ports
        if (port.host, port.port) in live_ends
        or cables[port.host] < (2 if shape == "ring" else 1)
        or (
            port.address
            and (mates := live_subnets.get(port.address.network))
            and port.host not in _by_host(mates)
        )
    ]


def _links_down(cabled: list[Port], subnets: Subnets) -> Iterator[HostProblem]:
    for port in cabled:
        if not port.up:
            mates = [mate for mate in subnets[port.address.network] if mate != port] if port.address else []
            towards = f" on its cable to {mates[0]}" if len(mates) == 1 else ""
            yield port.problem(
                f"(port {port.port}) is down: no link{towards}.",
                "Reseat the cable at both ends, and check that the far host is on.",
            )


def _bad_subnets(subnets: Subnets, shape: str) -> Iterator[HostProblem]:
    for subnet, ports in subnets.items():
        doubled = [own for own in _by_host(ports).values() if len(own) > 1]
        for first, *others in doubled:
            if all(other.port == first.port for other in others):
                both = f"both functions (PCIe halves) of port {first.port} share one subnet"
            else:
                both = "two ports of one host share one subnet, or are cabled to each other"
            cause = f"and {', '.join(other.netdev for other in others)} are in {subnet}: {both}."
            yield first.problem(cause, ONE_SUBNET_EACH)
        if len(ports) == 1:
            cause = f"is the only port in the subnet {subnet}."
            yield ports[0].problem(
                cause, "Give the far end of its cable an address there, with the same prefix."
            )
        elif len(ports) > 2 and shape != "switch" and not doubled:
            cause = f"is one of {len(ports)} ports in the subnet {subnet} ({listed(ports)}), not of two."
            yield ports[0].problem(cause, ONE_SUBNET_EACH)
        elif not doubled and (crossed := [port for port in ports if port.function != ports[0].function]):
            cause = (
                f"shares {subnet} with {listed(crossed)}, of the other function: the PCIe halves are crossed."
            )
            yield ports[0].problem(cause, "Swap the addresses of the two halves at one end.")


def _far_ends(subnets: Subnets) -> tuple[dict[End, End], list[HostProblem]]:
    reached: dict[End, Port] = {}
    problems = []
    for ports in subnets.values():
        if len(ports) == len(_by_host(ports)) == 2:
            for near, far in (ports, ports[::-1]):
                first = reached.setdefault((near.host, near.port), far)
                if (first.host, first.port) != (far.host, far.port):
                    cause = f"reaches {far}, and the other PCIe half of its port reaches {first}."
                    problems.append(near.problem(cause, f"The halves share one cable. {ONE_SUBNET_EACH}"))
    return {end: (far.host, far.port) for end, far in reached.items()}, problems


def _walk(far_ends: Mapping[End, End], start: str) -> tuple[list[str], dict[str, int]]:
    """Leave the first host by its lowest port, and each other by the port that was not the way in."""
    clockwise: dict[str, int] = {}
    host, way_in = start, None
    while host not in clockwise:
        ways_out = [port for name, port in far_ends if name == host and port != way_in]
        if not ways_out:
            break
        clockwise[host] = min(ways_out)
        host, way_in = far_ends[host, clockwise[host]]
    return list(clockwise), clockwise


def _ring_problems(
    far_ends: Mapping[End, End], cabled: list[Port], hosts: list[str]
) -> Iterator[HostProblem]:
    if len(hosts) > LARGEST_RING:
        cause = f"These {len(hosts)} hosts share no switch, and a ring has at most {LARGEST_RING}."
        yield HostProblem(", ".join(hosts), cause, "Cable them to a switch, or make smaller fabrics.")
        return
    neighbours = {host: [far for (near, _), (far, _) in far_ends.items() if near == host] for host in hosts}
    recable = "Cable each host's two ports to two different hosts, so that all make one loop."
    loose = [host for host in hosts if len(neighbours[host]) < 2]
    for host in hosts:
        if len(neighbours[host]) > 2:
            yield HostProblem(
                host, f"It has {len(neighbours[host])} cables, and in a ring a host has two.", recable
            )
    if loose and all(port.address or not port.up for port in cabled):
        yield HostProblem(
            ", ".join(loose), "The cables make an open chain, not a ring, and it ends here.", recable
        )
    elif not loose and len(loop := _walk(far_ends, hosts[0])[0]) < len(hosts):
        rest = ", ".join(host for host in hosts if host not in loop)
        names = ", ".join(dict.fromkeys(port.netdev for port in cabled))
        cause = f"The cables on {names} make two separate loops: {', '.join(loop)} and {rest}."
        yield HostProblem(", ".join(hosts), cause, recable)


def _not_on_the_switch(subnets: Subnets, hosts: list[str]) -> Iterator[HostProblem]:
    subnet, members = max(((net, _by_host(ports)) for net, ports in subnets.items()), key=lambda s: len(s[1]))
    for host in hosts:
        if host not in members:
            cause = f"It has no port in {subnet}, the subnet of the others' switch."
            yield HostProblem(host, cause, "Cable it to the switch, then run site.yml.")


def _used_for_management(cabled: list[Port], facts_by_host: Facts) -> Iterator[HostProblem]:
    remedy = "Keep the default route off the ring, or set roce_mesh_management_netdev."
    for port in cabled:
        if port.netdev == facts_by_host[port.host].management_netdev:
            yield port.problem("is the management interface too.", remedy)


def _unfit_to_relay(cabling: Cabling, *, offload: bool) -> Iterator[HostProblem]:
    remedy = "Relays need both PCIe halves. Check lspci or roce_mesh_ports, or set roce_mesh_relays: false."
    for ports in cabling.ports.values():
        for port in ports:
            if sorted(other.function for other in ports if other.port == port.port) != list(FUNCTIONS):
                cause = f"is on port {port.port}, which lacks one of the functions 0 and 1."
                yield port.problem(cause, remedy)
            yield from mtu.too_small_to_relay(port)
            if offload:
                yield from checks.unfit_for_offload(port)
