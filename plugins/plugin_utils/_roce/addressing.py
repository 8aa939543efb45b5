"""A subnet for each link. Addresses that work are given, so every run gives the same answer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from ipaddress import IPv4Interface, IPv4Network

from .._problems import HostProblem, Refusal
from .ports import Port, listed

USUAL_PREFIX = 24


def assign(
    links: Sequence[list[Port]],
    *,
    network: IPv4Network,
    users: Collection[Port],
    adopted: Collection[Port],
    in_use: Iterable[str],
) -> dict[Port, IPv4Interface]:
    """An address for each port of the links. Those of `users` stand; ours may move, `adopted` ones last."""
    subnets: dict[int, IPv4Network] = {}
    for number, link in enumerate(links):
        if theirs := _subnets(port for port in link if port in users):
            subnets[number] = theirs[0]
    for number, link in enumerate(links):
        ours = (p for p in link if p.address and (p in adopted or p.address.network.subnet_of(network)))
        fitting = [net for net in _subnets(ours) if net not in subnets.values() and _room(net) >= len(link)]
        if number not in subnets and fitting:
            subnets[number] = fitting[0]
    new = [number for number in range(len(links)) if number not in subnets]
    if new:
        taken = [*in_use, *map(str, subnets.values())]
        subnets.update(zip(new, _allocate(network, taken, [links[number] for number in new])))
    addresses: dict[Port, IPv4Interface] = {}
    for number, link in enumerate(links):
        addresses.update(_fill(link, subnets[number], users))
    return addresses


def _subnets(ports: Iterable[Port]) -> list[IPv4Network]:
    return [net for net, _ in Counter(port.address.network for port in ports if port.address).most_common()]


def _room(subnet: IPv4Network) -> int:
    return subnet.num_addresses - (2 if subnet.prefixlen < 31 else 0)


def _fill(link: list[Port], subnet: IPv4Network, users: Collection[Port]) -> Mapping[Port, IPv4Interface]:
    given = {port: port.address for port in link if port.address and port in users}
    for port in link:
        if port.address and port.address.network == subnet and port.address not in given.values():
            given.setdefault(port, port.address)
    taken = {address.ip for address in given.values()}
    free = (ip for ip in subnet.hosts() if ip not in taken)
    for port in link:
        if port not in given:
            if not (ip := next(free, None)):
                cause = f"has no address, and {subnet}, the subnet of {listed(list(given))}, is full."
                raise Refusal([port.problem(cause, "Give those ports a larger subnet, or no address.")])
            given[port] = IPv4Interface((ip, subnet.prefixlen))
    return given


def _allocate(network: IPv4Network, taken: list[str], links: list[list[Port]]) -> list[IPv4Network]:
    """A /24 each, as NCCL assumes; smaller ones if the network has no room for those."""
    try:
        # Only here, so that a fleet that needs no addresses does not need the library.
        import netaddr
    except ImportError:
        problem = HostProblem(
            "controller", "Addressing needs the library netaddr.", "Run: pip install netaddr"
        )
        raise Refusal([problem]) from None
    free = (netaddr.IPSet([str(network)]) - netaddr.IPSet(taken)).iter_cidrs()
    smallest = 32 - (max(map(len, links)) + 1).bit_length()
    for prefix in (USUAL_PREFIX, smallest):
        blocks = (block for block in free if block.prefixlen <= prefix)
        found = [
            IPv4Network(str(subnet))
            for block in blocks
            for subnet in block.subnet(prefix, count=min(len(links), 2 ** (prefix - block.prefixlen)))
        ]
        if len(found) >= len(links):
            return found[: len(links)]
    overlapping = [text for text in dict.fromkeys(taken) if IPv4Network(text).overlaps(network)]
    beside = f" beside {', '.join(overlapping[:4])}, which the hosts use" if overlapping else ""
    cause = f"roce_mesh_network ({network}) has no room for {len(links)} subnets{beside}."
    raise Refusal(
        [HostProblem(links[0][0].host, cause, "Set it to a private network that nothing else uses.")]
    )
