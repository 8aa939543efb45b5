"""Which address a node uses."""

from __future__ import annotations

import ipaddress

from ...module_utils._host.network import LOOPBACK, TAILNET, Address
from ...module_utils._host.problem import Problem
from ...module_utils._ray.contract import Observed
from .._fleet import addresses
from .settings import Settings

# Stands for the address of a host that check mode has not joined.
PENDING = "<tailnet address>"


def choose(settings: Settings, seen: Observed, *, check_mode: bool) -> tuple[str, bool]:
    """The address, and whether it is on the tailnet."""
    machine, previous = seen.machine, seen.node.address if seen.node else None
    if settings.embedded:
        return LOOPBACK, False
    if settings.node_address:
        named = addresses.named(settings.node_address, machine.addresses, variable="ray_node_address")
        return named.address, named.interface == TAILNET
    if not settings.use_tailnet:
        return _private(machine.addresses, previous), False
    if not machine.tailnet_address and not check_mode:
        raise Problem("The host has no tailnet address.", "Run site.yml with the host in the group tailnet.")
    return machine.tailnet_address or previous or PENDING, True


def _private(found: list[Address], previous: str | None) -> str:
    # Ray's traffic is not encrypted, so a public address is never chosen unasked.
    private = [
        one for one in found if ipaddress.ip_address(one.address).is_private and one.interface != TAILNET
    ]
    in_use = [one for one in private if one.address == previous]
    candidates = in_use or [one for one in private if one.is_default] or private
    if len(candidates) != 1:
        raise Problem(
            f"The host has no single private address for Ray. It has: {addresses.listed(found)}.",
            "Add it to the group tailnet, or choose one with ray_node_address.",
        )
    return candidates[0].address
