"""A host's chain in the firewall: only the leader reaches a worker, and only the tailnet the endpoint."""

from __future__ import annotations

from typing import Any

from .._firewall import rules, table
from .._host import network
from .._host.stages import Context
from .contract import Desired
from .node import Worker

CHAIN = "llm"
FILE = rules.chain_file(CHAIN)


def text(desired: Desired) -> str:
    # By interface, since a tailnet's address can also be routed to over a LAN.
    allow: dict[str, Any] = {"interface": desired.interface}
    if isinstance(desired.node, Worker):
        allow["sources"] = [desired.node.leader_address]
    return rules.chain(CHAIN, network.port_ranges(desired.node.ports), [allow])


def close(context: Context, chain: str) -> None:
    table.ensure_chain_file(context.host, context.changes, FILE, chain)


def remove(context: Context) -> None:
    context.warnings.extend(table.remove_chain(context.host, context.changes, name=CHAIN))
