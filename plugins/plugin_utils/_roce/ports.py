"""Hosts' ports as the planners see them, and what each must be to carry RDMA."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._roce.contract import NO_PORTS, HostFacts, PortFacts
from .._problems import HostProblem, refuse_any

Facts = Mapping[str, HostFacts]
# A switch's /24 holds no more.
MOST_HOSTS = 254
RELAY_GID_INDEX, ROCE_MTU = 3, 4096
# The least MTU that holds RoCE's largest packet, and its smallest.
FULL_ROCE_MTU, LEAST_MTU = 4200, 576
# Names go into commands, units and environment files.
NAME = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,62}"
RUN_SITE = "Run site.yml, which sets it."
GATHER_FACTS = "Gather its facts with cx7_facts."
IN_SOFTWARE = "To relay on the CPU instead, set roce_mesh_offload: false."


@dataclass(frozen=True, order=True)
class Port:
    """One PCIe half (`function`) of one physical `port`."""

    host: str
    function: int
    port: int
    netdev: str
    rdma_device: str = field(compare=False)
    up: bool = field(compare=False)
    mac: str = field(compare=False)
    address: ipaddress.IPv4Interface | None = field(compare=False)
    facts: PortFacts = field(compare=False, repr=False)

    @property
    def ip(self) -> str:
        assert self.address
        return str(self.address.ip)

    @property
    def mtu(self) -> int:
        """0 if it is not known."""
        return self.facts.mtu if isinstance(self.facts.mtu, int) else 0

    def __str__(self) -> str:
        return f"{self.host} {self.netdev}"

    def problem(self, cause: str, remedy: str) -> HostProblem:
        return HostProblem(self.host, f"{self.netdev} {cause}", remedy)


def listed(ports: Sequence[Port]) -> str:
    return ", ".join(map(str, ports))


def check_size(rank_order: Sequence[Any]) -> None:
    if not 2 <= len(rank_order) <= MOST_HOSTS:
        cause = f"A fabric has 2 to {MOST_HOSTS} hosts, and this one has {len(rank_order)}."
        refuse_any(
            [HostProblem(", ".join(map(str, rank_order[:3])) or "all", cause, "List those that are cabled.")]
        )


def parse(facts_by_host: Facts, rank_order: Sequence[str]) -> tuple[list[Port], list[HostProblem]]:
    """The ports that can be read, host by host in rank order, and what is wrong with the others."""
    ports, problems = [], []
    for host in rank_order:
        own = []
        for netdev, facts in facts_by_host[host].ports.items():
            try:
                own.append(_port(host, netdev, facts))
            except ValueError as error:
                problems.append(HostProblem(host, f"{netdev} has {error}.", GATHER_FACTS))
        if not facts_by_host[host].ports:
            problems.append(HostProblem(host, NO_PORTS, "Plug its cables in, or set roce_mesh_ports."))
        places: dict[tuple[int, int], Port] = {}
        for port in own:
            if (first := places.setdefault((port.port, port.function), port)) is not port:
                cause = f"is port {port.port}, function {port.function}, as {first.netdev} is."
                problems.append(port.problem(cause, "Give each its own port or function in roce_mesh_ports."))
        ports += sorted(places.values())
    return ports, problems


def unfit(ports: Sequence[Port]) -> Iterator[HostProblem]:
    """What every shape needs of its cabled ports."""
    owners: dict[str, Port] = {}
    for port in ports:
        if not re.fullmatch(r"[0-9a-f][02468ace](:[0-9a-f]{2}){5}", port.mac) or not port.mac.strip("0:"):
            yield port.problem(
                f"has the MAC {port.mac}, which is no unicast address.", "Restore its own MAC."
            )
        elif (first := owners.setdefault(port.mac, port)) is not port:
            yield port.problem(f"has the MAC {port.mac}, as {first} does.", "List each machine once.")
        if port.up and port.mtu < LEAST_MTU:
            yield port.problem(f"has MTU {port.facts.mtu}.", f"Give it an MTU of {LEAST_MTU} or more.")
        elif port.up and port.mtu >= FULL_ROCE_MTU and port.facts.roce_mtu not in (None, ROCE_MTU):
            cause = f"has RoCE MTU {port.facts.roce_mtu}, not {ROCE_MTU}."
            yield port.problem(cause, "Bring the port down and up again.")
        yield from _address_problems(port, owners)


def _address_problems(port: Port, owners: dict[str, Port]) -> Iterator[HostProblem]:
    if port.up and not port.address:
        yield port.problem("has no IPv4 address.", RUN_SITE)
    if port.address:
        if not _is_unicast(port.address):
            yield port.problem(f"has {port.address}, which is no host address.", "Give it another address.")
        if (first := owners.setdefault(port.ip, port)) is not port:
            yield port.problem(f"has a duplicate address: {first} has {port.ip} too.", "Give it another one.")
        if port.up and not isinstance(port.facts.gid_index, int):
            yield port.problem(f"has no RoCE v2 GID for {port.ip}.", "Stop RDMA programs, then run site.yml.")


def unfit_for_offload(port: Port) -> Iterator[HostProblem]:
    facts = port.facts
    if facts.connectx is False:
        yield port.problem("is not a ConnectX port, so it cannot offload the relay to hardware.", IN_SOFTWARE)
        return
    if facts.gid_index not in (None, RELAY_GID_INDEX):
        yield port.problem(
            f"has its GID at index {facts.gid_index}, not {RELAY_GID_INDEX}.",
            "Turn IPv6 off on the port and leave it one IPv4 address. Stop RDMA programs, then run site.yml.",
        )
    if facts.tc_offload is not True:
        remedy = IN_SOFTWARE if facts.tc_offload_fixed else f"{RUN_SITE} {IN_SOFTWARE}"
        yield port.problem(f"has hw-tc-offload {_shown(facts, 'tc_offload')}.", remedy)
    if facts.steering_mode != "hmfs":
        remedy = RUN_SITE if facts.steering_mode else f"Install devlink and a newer driver. {IN_SOFTWARE}"
        yield port.problem(f"has the flow steering mode {_shown(facts, 'steering_mode')}, not hmfs.", remedy)
    if facts.trust not in (None, "pcp"):
        yield port.problem(f"trusts {facts.trust}, and the card relays only under pcp.", RUN_SITE)
    if facts.eswitch_mode not in (None, "legacy"):
        remedy = f"Run: devlink dev eswitch set pci/{facts.pci} mode legacy"
        yield port.problem(f"has its eswitch in mode {facts.eswitch_mode}.", remedy)


def without_management(facts_by_host: Facts, hosts: list[str], *, needed: bool) -> Iterator[HostProblem]:
    """In a ring no link reaches every host, so programs meet over another interface."""
    for host in hosts:
        netdev = facts_by_host[host].management_netdev
        if (netdev or needed) and not re.fullmatch(NAME, str(netdev or "")):
            cause = f"Its management_netdev is {netdev!r}." if netdev else "It has no management_netdev."
            yield HostProblem(host, cause, "Name the interface in roce_mesh_management_netdev.")


def _shown(facts: PortFacts, key: str) -> str:
    value = getattr(facts, key)
    if value is None:
        return f"unknown ({facts.unknown.get(key, 'not read')})"
    return "off" if value is False else str(value)


def _port(host: str, netdev: str, facts: PortFacts) -> Port:
    for key, name in (("name", netdev), ("rdma_device", facts.rdma_device)):
        if not isinstance(name, str) or not re.fullmatch(NAME, name):
            raise ValueError(f"the {key} {name!r}, which is not made of letters, digits and _.-")
    for key, number in (("port", facts.port), ("function", facts.function)):
        if isinstance(number, bool) or not isinstance(number, int):
            raise ValueError(f"the {key} {number!r}, which is not a number")
    ipv4 = facts.ipv4
    try:
        address = ipaddress.IPv4Interface(str(ipv4).strip()) if ipv4 else None
    except ValueError:
        raise ValueError(f"the ipv4 {ipv4!r}, which is not like 10.0.0.1/24") from None
    up, mac = str(facts.state).lower() == "up", str(facts.mac).lower()
    return Port(host, facts.function, facts.port, netdev, facts.rdma_device, up, mac, address, facts)


def _is_unicast(address: ipaddress.IPv4Interface) -> bool:
    ip, network = address.ip, address.network
    edge = network.prefixlen < 31 and ip in (network.network_address, network.broadcast_address)
    return not (edge or ip.is_multicast or ip.is_loopback or ip.is_unspecified or ip.is_reserved)
