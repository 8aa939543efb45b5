"""Keeping what a host served until a change to the model answers, and going back to it."""

from __future__ import annotations

from typing import Any

from .._firewall import rules, table
from .._host import network, previous
from .._host.changes import Changes
from .._host.host import Host
from .._host.systemd import Unit
from . import layout, service, software

CHAIN = "llm"


def save(host: Host, changes: Changes, *, is_serving: bool) -> dict[str, Any]:
    """Returns whether this host `can_go_back`, and on a leader the `workers` that must go back with it."""
    node = layout.load(layout.NODE)
    # If the model is down, an earlier record is from a run that was killed, and has what last served.
    if is_serving or not layout.PREVIOUS.exists():
        unit, chain = Unit(host, layout.UNIT).file, rules.chain_file(CHAIN)
        previous.save(changes, layout.PREVIOUS, node, [unit, layout.NODE, layout.API_KEY, layout.PLAN, chain])
    else:
        node = previous.node(layout.PREVIOUS) or {}
    addresses = {"127.0.0.1", *(entry["address"] for entry in network.addresses(host))}
    return {
        "can_go_back": node.get("address") in addresses,
        "workers": [worker["host"] for worker in node.get("workers", [])],
    }


def confirm(changes: Changes, build: str) -> None:
    changes.remove(layout.PREVIOUS)
    software.remove_others(changes, build)


def roll_back(host: Host, changes: Changes) -> list[str]:
    """Returns warnings. The new build stays, so that another try need not compile it again."""
    if not layout.PREVIOUS.exists():
        return []
    node, files = previous.node(layout.PREVIOUS), previous.files(layout.PREVIOUS)
    service.stop(host, changes, patience=None)
    if not node:
        service.retire(host, changes)
        return table.remove_chain(host, changes, name=CHAIN)
    chain = rules.chain_file(CHAIN)
    if chain in files:
        table.ensure_chain_file(host, changes, chain, files.pop(chain))
    service.start(host, changes, node, files)
    changes.remove(layout.PREVIOUS)
    return []
