"""The hosts' ports as they will be once the role has addressed and tuned them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ...module_utils._roce import hairpin
from ...module_utils._roce.layout import MTU
from .._problems import HostProblem
from . import addressing, discovery, settings, surveys
from .ports import RELAY_GID_INDEX, Facts, Port
from .surveys import Surveyed

Values = dict[str, Any]
SOFT_ROCE_GID_INDEX = 1


@dataclass(frozen=True)
class Projection:
    facts: Facts
    # By host and interface: the addresses that are ours to keep in the network manager's files.
    addresses: Mapping[str, Values]
    problems: list[HostProblem]


def project(hosts: Mapping[str, Surveyed]) -> Projection:
    ports, segments, problems = surveys.read(hosts)
    links = discovery.links(segments)
    linked = {port for link in links for port in link}
    stored = {port: entry for port in ports if (entry := hosts[port.host].seen["addresses"].get(port.netdev))}
    users = {port for port in ports if port.address and port not in stored}
    adopted = {port for port, entry in stored.items() if entry["adopted"]}
    assigned = addressing.assign(
        links,
        network=settings.network(next(iter(hosts.values())).settings),
        users=users,
        adopted=adopted,
        in_use=[
            *(network for host in hosts.values() for network in host.seen["networks"]),
            *(str(port.address.network) for port in ports if port.address),
        ],
    )
    remedy = "Move the cable back, or take these addresses away and run site.yml."
    problems += [*discovery.loops(segments), *discovery.miscabled(sorted(users), segments, remedy)]

    addresses: dict[str, Values] = {name: {} for name in hosts}
    shown, subnets = [], {address.network for address in assigned.values()}
    for port in ports:
        seen = hosts[port.host].seen
        if port in linked:
            ipv4 = str(assigned[port])
            theirs = port in users and (seen["claims"][port.netdev] or not seen["has_manager"])
            problems += _claimed(port, seen["claims"][port.netdev], theirs=bool(theirs))
            if not theirs:
                kept = port in users or (port in adopted and assigned[port] == port.address)
                addresses[port.host][port.netdev] = _entry(port, ipv4, adopted=kept)
            shown.append((port, {"ipv4": ipv4, **_tuned(port, anew=not theirs and port not in stored)}))
            continue
        # Its cable may come back, so it keeps its address unless a link has taken that subnet over.
        idle = port.address if port.address and port.address.network not in subnets else None
        if idle and port in stored:
            addresses[port.host][port.netdev] = _entry(port, str(idle), adopted=port in adopted)
        shown.append((port, {**_tuned(port, anew=True), "state": "down", "ipv4": idle and str(idle)}))
    return Projection(surveys.as_facts(hosts, shown), addresses, problems)


def _entry(port: Port, ipv4: str, *, adopted: bool) -> Values:
    return {"ipv4": ipv4, "rdma_device": port.rdma_device, "adopted": adopted}


def _tuned(port: Port, *, anew: bool) -> Values:
    """A port's facts as the role will leave them, as far as it can change them."""
    facts = port.facts
    usual = RELAY_GID_INDEX if facts["connectx"] else SOFT_ROCE_GID_INDEX
    # Configuring a port anew also takes away any IPv6 address that displaced its GID.
    settled = None if anew else facts["settled_gid_index"]
    changed: Values = {"mtu": MTU, "roce_mtu": None, "gid_index": usual if settled is None else settled}
    if facts["connectx"]:
        changed["tc_offload"] = facts["tc_offload"] or not facts["tc_offload_fixed"]
        changed["steering_mode"] = facts["steering_mode"] and "hmfs"
        changed["trust"] = facts["trust"] and "pcp"
        changed["hairpin_queue_size"] = facts["hairpin_num_queues"] and hairpin.QUEUE_SIZE
    return changed


def _claimed(port: Port, claims: list[str], *, theirs: bool) -> Iterator[HostProblem]:
    named = " and ".join(claims)
    if theirs and port.facts["mtu"] != MTU:
        remedy = f"Set MTU {MTU} {f'in {named}' if claims else 'yourself'}. meshfleet edits no file of yours."
        yield port.problem(f"has your address {port.address}, and MTU {port.facts['mtu']}.", remedy)
    elif claims and not theirs:
        yield port.problem(
            f"is also configured by {named}, which meshfleet will not overwrite.",
            "Take the port out of that, and apply the change. Or keep it: run teardown.yml --tags roce if "
            f"the mesh is set up, and give the port a fixed address and MTU {MTU} there.",
        )
