"""The network over which a model's hosts reach one another. Engines trust whatever comes over it."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...module_utils._firewall import others
from ...module_utils._host.network import LOOPBACK, TAILNET, Address
from ...module_utils._host.problem import Problem
from ...module_utils._roce.published import Membership
from .._fleet import addresses
from .member import Member

# Stands for the address of a host that check mode has not joined.
PENDING = "0.0.0.0"


def joining(members: Sequence[Member], *, check_mode: bool) -> list[Address]:
    """Each one's: the addresses that the user names, else a fabric's cable or switch, else the tailnet."""
    if len(members) == 1:
        return [Address(LOOPBACK, "lo")]
    if any(member.settings.address for member in members[1:]):
        return [_named(member) for member in members]
    subnets = [_subnets(member) for member in members]
    for subnet in subnets[-1]:
        if all(subnet in own for own in subnets):
            return [own[subnet] for own in subnets]
    if not check_mode and not all(member.seen.machine.tailnet_address for member in members):
        names = " and ".join(member.name for member in members)
        raise Problem(
            f"{names} share no tailnet or cable, and engines have no protection.",
            "Put them in the group tailnet. On a network that you trust, set llm_address on each.",
        )
    return [Address(member.seen.machine.tailnet_address or PENDING, TAILNET) for member in members]


def unreachable(member: Member, address: str, caller: str, source: str, ports: str) -> Problem:
    """For when `caller`, from its address `source`, gets no answer from the member's."""
    remedy = "Check the tailnet's access policy, and the host's own firewall."
    if firewall := member.seen.machine.firewall:
        remedy = others.how_to_open(firewall, [ports], [source])
    return Problem(f"{caller} cannot reach {member.name} at {address}.", remedy)


def with_pending_fabric(members: Mapping[str, Member], fabric_hosts: list[str]) -> dict[str, Member]:
    """For check mode, in which a new fabric is not up. Its hosts then count as all cabled to one another."""
    found = dict(members)
    for rank, name in enumerate(fabric_hosts):
        if name in members and not members[name].resources.membership:
            membership = Membership(rank, len(fabric_hosts), "switch", {})
            resources = replace(
                members[name].resources, fabric={"pending": f"{PENDING}/24"}, membership=membership
            )
            found[name] = replace(members[name], resources=resources)
    return found


def are_cabled(one: Member, other: Member) -> bool:
    return bool(_subnets(one).keys() & _subnets(other).keys())


def named(member: Member) -> Address | None:
    return _named(member) if member.settings.address else None


def _named(member: Member) -> Address:
    variable = f"llm_address of {member.name}"
    if not member.settings.address:
        raise Problem(f"{variable} is not set.", "Set it on every host of the model, and on the leader.")
    return addresses.named(member.settings.address, member.seen.machine.addresses, variable=variable)


def _subnets(member: Member) -> dict[str, Address]:
    found: dict[str, Address] = {}
    for netdev, own in sorted(member.resources.fabric.items()):
        found.setdefault(str(ipaddress.ip_interface(own).network), Address(own.partition("/")[0], netdev))
    return found
