"""Which paths to other nodes a node tries."""

from __future__ import annotations

from .._host.network import Probe
from .contract import Desired

# Every pair in a small fleet; in a large one, the work still grows only with its size.
PEERS_PER_WORKER = 8


def targets(desired: Desired) -> list[Probe]:
    node, roster = desired.node, desired.roster
    known = sorted(roster.ports.keys() - set(desired.left_out))
    if node.name not in known:
        # Check mode has not given it an address yet.
        return []
    heads = [name for name in known if roster.members[name] == node.head_address]
    workers = [name for name in known if name not in heads]
    if node.is_head:
        peers = workers
    else:
        own = workers.index(node.name)
        peers = heads + (workers[own + 1 :] + workers[:own])[:PEERS_PER_WORKER]
    return [Probe(peer, roster.members[peer], port) for peer in peers for port in roster.ports[peer]]


def members(desired: Desired) -> list[Probe]:
    """Where the head must reach each member."""
    roster, left_out = desired.roster, set(desired.left_out)
    return [
        Probe(name, roster.members[name], ports[0])
        for name, ports in roster.ports.items()
        if name not in left_out
    ]
