"""What a host's models and gateway have in common: their firewall chains, their claim and their room."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping

from .._firewall import table
from .._host import accounts, budget, network
from .._host.stages import Context
from . import firewall, layout
from .gateway.contract import Gateway
from .node import CPU, Node, Nodes

# Stands for an account that does not exist on this host, or in check mode not yet.
NO_UID = 2**31 - 1


def update(context: Context, nodes: Nodes, gateway: Gateway | None, room: Mapping[str, int]) -> None:
    """`nodes` are all that the host has or is about to have. `room` is what those that unload may share."""
    changes = context.changes
    if room:
        changes.file(layout.ROOM, layout.dump({"bytes": room}))
    else:
        changes.remove(layout.ROOM)
    if not nodes and not gateway:
        budget.release(changes, "llm")
        context.warnings.extend(table.remove_chain(context.host, changes, name=firewall.CHAIN))
        return
    engine_uid, gateway_uid = (
        accounts.user_id(name) or NO_UID for name in (layout.USER, layout.GATEWAY_USER)
    )
    chains = firewall.text(nodes, gateway, engine_uid=engine_uid, gateway_uid=gateway_uid)
    table.ensure_chain_file(context.host, changes, firewall.FILE, chains)
    budget.claim(changes, "llm", claim(nodes, gateway, room))


def claim(nodes: Nodes, gateway: Gateway | None, room: Mapping[str, int]) -> budget.Claim:
    staying = total(node for node in nodes.values() if not node.unloads)
    unloading = total(node for node in nodes.values() if node.unloads)
    return budget.Claim(
        memory_bytes=staying[CPU] + min(unloading[CPU], room.get(CPU, unloading[CPU])),
        gpus=len((staying + unloading).keys() - {CPU}),
        ports=network.port_ranges(firewall.ports(nodes, gateway)),
    )


def total(nodes: Iterable[Node]) -> Counter[str]:
    """What they hold of each pool, when all are loaded."""
    return sum((Counter(node.held) for node in nodes), Counter())


def stored_room() -> dict[str, int]:
    return dict(layout.load(layout.ROOM).get("bytes", {}))
