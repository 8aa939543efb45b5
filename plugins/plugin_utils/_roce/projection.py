"""The hosts' ports as they will be once the role has addressed and tuned them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from ...module_utils._roce.contract import MTU, QUEUE_SIZE, Assignment, PortFacts
from .._problems import HostProblem
from . import addressing, discovery, surveys
from .ports import RELAY_GID_INDEX, Facts, Port
from .surveys import Surveyed

SOFT_ROCE_GID_INDEX = 1


@dataclass(frozen=True)
class Projection:
    facts: Facts
    # By host and interface: the addresses that are ours to keep in the network manager's files.
    addresses: Mapping[str, dict[str, Assignment]]
    problems: list[HostProblem]


def project(hosts: Mapping[str, Surveyed]) -> Projection:
    ports, segments, problems = surveys.read(hosts)
    links = discovery.links(segments)
    linked = {port for link in links for port in link}
    stored = {port: entry for port in ports if (entry := hosts[port.host].seen.addresses.get(port.netdev))}
    users = {port for port in ports if port.address and port not in stored}
    adopted = {port for port, entry in stored.items() if entry.adopted}
    assigned = addressing.assign(
        links,
        network=next(iter(hosts.values())).settings.network,
        users=users,
        adopted=adopted,
        in_use=[
            *(network for host in hosts.values() for network in host.seen.networks),
            *(str(port.address.network) for port in ports if port.address),
        ],
    )
    remedy = "Move the cable back, or take these addresses away and run site.yml."
    problems += [*discovery.loops(segments), *discovery.miscabled(sorted(users), segments, remedy)]

    addresses: dict[str, dict[str, Assignment]] = {name: {} for name in hosts}
    facts, subnets = {}, {address.network for address in assigned.values()}
    for port in ports:
        seen = hosts[port.host].seen
        if port in linked:
            ipv4 = str(assigned[port])
            theirs = port in users and bool(seen.claims[port.netdev] or not seen.has_manager)
            problems += _claimed(port, seen.claims[port.netdev], theirs=theirs)
            if not theirs:
                is_adopted = port in users or (port in adopted and assigned[port] == port.address)
                addresses[port.host][port.netdev] = Assignment(ipv4, port.rdma_device, is_adopted)
            facts[port] = replace(_tuned(port.facts, anew=not theirs and port not in stored), ipv4=ipv4)
            continue
        # Its cable may come back, so it keeps its address unless a link has taken that subnet over.
        idle = str(port.address) if port.address and port.address.network not in subnets else None
        if idle and port in stored:
            addresses[port.host][port.netdev] = Assignment(idle, port.rdma_device, port in adopted)
        facts[port] = replace(_tuned(port.facts, anew=True), state="down", ipv4=idle)
    return Projection(surveys.as_facts(hosts, facts), addresses, problems)


def _tuned(facts: PortFacts, *, anew: bool) -> PortFacts:
    """A port's facts as the role will leave them, as far as it can change them."""
    usual = RELAY_GID_INDEX if facts.connectx else SOFT_ROCE_GID_INDEX
    # Configuring a port anew also takes away any IPv6 address that displaced its GID.
    gid_index = usual if anew or facts.settled_gid_index is None else facts.settled_gid_index
    facts = replace(facts, mtu=MTU, roce_mtu=None, gid_index=gid_index)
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


def _claimed(port: Port, claims: list[str], *, theirs: bool) -> Iterator[HostProblem]:
    named = " and ".join(claims)
    if theirs and port.facts.mtu != MTU:
        remedy = f"Set MTU {MTU} {f'in {named}' if claims else 'yourself'}. meshfleet edits no file of yours."
        yield port.problem(f"has your address {port.address}, and MTU {port.facts.mtu}.", remedy)
    elif claims and not theirs:
        yield port.problem(
            f"is also configured by {named}, which meshfleet will not overwrite.",
            "Take the port out of that, and apply the change. Or keep it: run teardown.yml --tags roce if "
            f"the mesh is set up, and give the port a fixed address and MTU {MTU} there.",
        )
