"""A node's chain in the firewall, which admits the members alone."""

from __future__ import annotations

from typing import Any

from .._firewall import table
from .._host import network
from .._host.stages import Context
from .contract import Desired
from .node import Node

CHAIN = "ray"


def close(context: Context, desired: Desired, earlier: list[Node]) -> None:
    """A node keeps its `earlier` ports until it restarts, and gets them again if it is rolled back."""
    if context.home:
        return
    node = desired.node
    interface = network.TAILNET if node.on_tailnet else None
    allow: list[dict[str, Any]] = [{"sources": list(desired.roster.members.values()), "interface": interface}]
    if node.on_tailnet and node.is_head:
        allow.append({"interface": interface, "ports": [str(node.ports["dashboard"])]})
    ports = network.port_ranges(node.port_numbers.union(*(old.port_numbers for old in earlier)))
    table.ensure_chain(context.host, context.changes, name=CHAIN, ports=ports, allow=allow)


def remove(context: Context) -> None:
    if not context.home:
        context.warnings.extend(table.remove_chain(context.host, context.changes, name=CHAIN))
