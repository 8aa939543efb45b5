"""Which address a node uses."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping
from typing import Any

from ...module_utils._host.problem import Problem
from ...module_utils._ray.command import LOOPBACK
from ...module_utils._tailscale.daemon import INTERFACE
from .settings import Settings

# Stands for the address of a host that check mode has not joined.
PENDING = "<tailnet address>"


def choose(settings: Settings, seen: Mapping[str, Any], *, check_mode: bool) -> tuple[str, bool]:
    """The address, and whether it is on the tailnet."""
    previous = (seen["node"] or {}).get("address")
    if settings.embedded:
        return LOOPBACK, False
    if settings.node_address:
        address = _named(settings.node_address.strip(), seen["addresses"])
        return address, address == seen["tailnet_address"]
    if not settings.use_tailnet:
        return _private(seen["addresses"], previous), False
    if not seen["tailnet_address"] and not check_mode:
        raise Problem("The host has no tailnet address.", "Run site.yml with the host in the group tailnet.")
    return seen["tailnet_address"] or previous or PENDING, True


def _named(choice: str, addresses: list[dict[str, Any]]) -> str:
    try:
        network = ipaddress.ip_network(choice, strict=False)
        matches = [entry for entry in addresses if ipaddress.ip_address(entry["address"]) in network]
    except ValueError:
        matches = [entry for entry in addresses if entry["interface"] == choice]
    if len(matches) != 1:
        raise Problem(
            f"ray_node_address {choice!r} matches {len(matches)} of these: {_listed(addresses)}.",
            "Give one of them, its network or its interface.",
        )
    return str(matches[0]["address"])


def _private(addresses: list[dict[str, Any]], previous: str | None) -> str:
    # Ray's traffic is not encrypted, so a public address is never chosen unasked.
    private = [
        entry
        for entry in addresses
        if ipaddress.ip_address(entry["address"]).is_private and entry["interface"] != INTERFACE
    ]
    kept = [entry for entry in private if entry["address"] == previous]
    candidates = kept or [entry for entry in private if entry["default"]] or private
    if len(candidates) != 1:
        raise Problem(
            f"The host has no single private address for Ray. It has: {_listed(addresses)}.",
            "Add it to the group tailnet, or choose one with ray_node_address.",
        )
    return str(candidates[0]["address"])


def _listed(addresses: list[dict[str, Any]]) -> str:
    return ", ".join(f"{entry['address']} ({entry['interface']})" for entry in addresses) or "none"
