"""The hosts' ports as they will be once the role has addressed and tuned them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ...module_utils._roce import takeover
from ...module_utils._roce.contract import QUEUE_SIZE, Assignment, PortFacts
from .._problems import HostProblem
from . import addressing, claims, discovery, mtu, surveys
from .cabling import RELAYED_SIZE
from .ports import RELAY_GID_INDEX, Facts, Port
from .surveys import Surveyed

SOFT_ROCE_GID_INDEX = 1


@dataclass(frozen=True)
class Wiring:
    """What the probes found, before any port is configured."""

    ports: list[Port]
    segments: list[list[Port]]
    links: list[list[Port]]
    # Each host's interfaces that are on a link.
    cabled: Mapping[str, list[str]]
    is_relayed: bool
    problems: list[HostProblem]


@dataclass(frozen=True)
class Projection:
    facts: Facts
    # By host and interface: the addresses that are ours to keep in the network manager's files.
    addresses: Mapping[str, dict[str, Assignment]]
    # By host: the files to set aside.
    take_over: Mapping[str, dict[str, list[str]]]
    problems: list[HostProblem]


def wiring(hosts: Mapping[str, Surveyed]) -> Wiring:
    ports, segments, problems = surveys.read(hosts)
    links = discovery.links(segments)
    cabled: dict[str, list[str]] = {name: [] for name in hosts}
    for link in links:
        for port in link:
            cabled[port.host].append(port.netdev)
    is_ring_of_four = len(hosts) == RELAYED_SIZE and all(len(link) == 2 for link in links)
    is_relayed = is_ring_of_four and next(iter(hosts.values())).settings.relays
    return Wiring(ports, segments, links, cabled, is_relayed, [*problems, *discovery.loops(segments)])


def project(hosts: Mapping[str, Surveyed], wired: Wiring) -> Projection:
    ports, settings = wired.ports, next(iter(hosts.values())).settings
    take_over, problems = _files_to_set_aside(hosts, wired)
    seen = {port: hosts[port.host].seen for port in ports}
    taken = {port for port in ports if port.netdev in takeover.ports(take_over[port.host])}
    stored = {port: entry for port in ports if (entry := seen[port].addresses.get(port.netdev))}
    # The user's addresses stand. We keep those that nothing else keeps, and leave `theirs` alone.
    users = {port for port in ports if port.address and port not in stored and port not in taken}
    theirs = {port for port in users if seen[port].claims[port.netdev] or not seen[port].has_manager}
    # These stay where they can.
    adopted = {port for port, entry in stored.items() if entry.adopted}
    adopted |= {port for port in taken.difference(stored) if port.netdev not in seen[port].leased}
    assigned = addressing.assign(
        wired.links,
        network=settings.network,
        users=users,
        adopted=adopted,
        in_use=[
            *(network for host in hosts.values() for network in host.seen.networks),
            *(str(port.address.network) for port in ports if port.address),
        ],
    )
    remedy = "Move the cable back, or take these addresses away and run site.yml."
    problems += discovery.miscabled(sorted(users), wired.segments, remedy)

    addresses: dict[str, dict[str, Assignment]] = {name: {} for name in hosts}
    typed = {port: port.mtu for port in users} | {
        port: one.mtu for port, one in stored.items() if one.adopted
    }
    facts = {}
    for link in wired.links:
        size = mtu.of_link(link, theirs=theirs, typed=typed, wanted=settings.mtu, is_relayed=wired.is_relayed)
        for port in link:
            ipv4 = str(assigned[port])
            if port in theirs:
                facts[port] = replace(_tuned(port.facts, anew=False), ipv4=ipv4)
                continue
            if seen[port].claims[port.netdev] and port not in taken:
                problems.append(claims.in_the_way(port, seen[port].claims[port.netdev]))
            is_adopted = port in users or (port in adopted and assigned[port] == port.address)
            addresses[port.host][port.netdev] = Assignment(ipv4, port.rdma_device, is_adopted, size)
            facts[port] = replace(_tuned(port.facts, anew=port not in stored), ipv4=ipv4, mtu=size)
    subnets = {address.network for address in assigned.values()}
    for port in ports:
        if port not in assigned:
            # Its cable may come back, so it keeps its address unless a link has taken that subnet over.
            keeps = port.address and port.address.network not in subnets and (port in stored or port in users)
            if keeps and port in stored:
                addresses[port.host][port.netdev] = replace(stored[port], rdma_device=port.rdma_device)
            idle = str(port.address) if keeps else None
            facts[port] = replace(_tuned(port.facts, anew=True), state="down", ipv4=idle)
    in_order = {port: facts[port] for port in ports}
    return Projection(surveys.as_facts(hosts, in_order), addresses, take_over, problems)


def _files_to_set_aside(
    hosts: Mapping[str, Surveyed], wired: Wiring
) -> tuple[dict[str, dict[str, list[str]]], list[HostProblem]]:
    files, problems = {}, list[HostProblem]()
    for name, host in hosts.items():
        cabled = wired.cabled[name] if host.settings.take_over else []
        files[name] = claims.on_cabled_ports(host, cabled)
        problems += claims.staying(name, host, cabled)
    return files, problems


def _tuned(facts: PortFacts, *, anew: bool) -> PortFacts:
    """A port's facts as the role will leave them, as far as it can change them."""
    usual = RELAY_GID_INDEX if facts.connectx else SOFT_ROCE_GID_INDEX
    # Configuring a port anew also takes away any IPv6 address that displaced its GID.
    gid_index = usual if anew or facts.settled_gid_index is None else facts.settled_gid_index
    facts = replace(facts, roce_mtu=None, gid_index=gid_index)
    if not facts.connectx:
        return facts
    # What cannot be read cannot be set.
    return replace(
        facts,
        tc_offload=facts.tc_offload or not facts.tc_offload_fixed,
        steering_mode="hmfs" if facts.steering_mode else None,
        trust="pcp" if facts.trust else None,
        hairpin_queue_size=QUEUE_SIZE if facts.hairpin_num_queues else None,
    )
