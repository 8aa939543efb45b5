"""A host's rank, and its fabric's size and shape, from its stored plan.

A plan without the key `shape` states none of them, so they are worked out from its links and relay rules.
"""

from __future__ import annotations

from collections.abc import Mapping
from ipaddress import IPv4Address, IPv4Interface
from typing import Any

Document = Mapping[str, Any]
FIRST_PREF = 49152
# How the peer maps start if the ranks go round the ring against its clockwise direction.
BACKWARDS = "1=1/3,2=0/3,"


def from_stored(plan: Document) -> tuple[int, int, str]:
    if plan.get("shape"):
        return plan["rank"], plan["size"], plan["shape"]
    if plan["rules"]:
        return _among_relays(plan), 4, "ring"
    ports = plan["ports"].values()
    # Of the fabrics without relays, only a ring of three has this setting.
    if "NCCL_IB_MERGE_NICS" in plan["env"]:
        first_half = min(port["function"] for port in ports)
        return sum(_lower_addresses(port) for port in ports if port["function"] == first_half), 3, "ring"
    widest = min(ports, key=lambda port: (-len(port["neighbours"]), IPv4Interface(port["ipv4"]).network))
    size = len(widest["neighbours"]) + 1
    return _lower_addresses(widest), size, "pair" if size == 2 else "switch"


def _lower_addresses(port: Document) -> int:
    """A link's addresses are handed out in rank order."""
    own = IPv4Interface(port["ipv4"]).ip
    return sum(IPv4Address(other) < own for other in port["neighbours"])


def _among_relays(plan: Document) -> int:
    """A rule's pref is FIRST_PREF + 4 * its source's place in the ring, + 2 or 3 if counter-clockwise."""
    rule = next(rule for rule in plan["rules"] if "ingress" in rule)
    source, kind = divmod(int(rule[rule.index("pref") + 1]) - FIRST_PREF, 4)
    place = source + (1 if kind < 2 else -1)
    return (-place if plan["env"]["B12X_ROCE_PEER_HCA_MAPS"].startswith(BACKWARDS) else place) % 4
