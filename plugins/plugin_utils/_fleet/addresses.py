"""Finding the address that a user names."""

from __future__ import annotations

import ipaddress

from ...module_utils._host.network import Address
from ...module_utils._host.problem import Problem


def named(choice: str, addresses: list[Address], *, variable: str) -> Address:
    """By the address itself, its network or its interface."""
    choice = choice.strip()
    try:
        network = ipaddress.ip_network(choice, strict=False)
        matches = [entry for entry in addresses if ipaddress.ip_address(entry.address) in network]
    except ValueError:
        matches = [entry for entry in addresses if entry.interface == choice]
    if len(matches) != 1:
        raise Problem(
            f"{variable} {choice!r} matches {len(matches)} of these: {listed(addresses)}.",
            "Give one of them, its network or its interface.",
        )
    return matches[0]


def listed(addresses: list[Address]) -> str:
    return ", ".join(f"{entry.address} ({entry.interface})" for entry in addresses) or "none"
