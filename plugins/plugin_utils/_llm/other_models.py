"""Hosts that run a model which the inventory does not describe. Changing or removing one would end it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from ...module_utils._llm import layout
from ...module_utils._llm.contract import Observed
from ...module_utils._llm.node import Leader, Worker
from .._problems import HostProblem

REMEDY = (
    "Take it out of this inventory, or first run teardown.yml --tags llm with one that lists that model's "
    f"hosts, its leader first. If that model is gone, run systemctl stop {layout.UNIT} here."
)


def problems(seen: Mapping[str, Observed], leader: str, listed: Collection[str]) -> Iterator[HostProblem]:
    """`seen` has each host in the run. `listed` is the whole group."""
    for name, host in seen.items():
        node = host.node
        if not node or not host.is_active:
            continue
        if isinstance(node, Worker):
            if not _works_for(node, leader, seen[leader], is_led=host.is_led):
                cause = f"It serves another model, whose leader is {node.leader_address}."
                yield HostProblem(name, cause, REMEDY)
        elif name != leader:
            yield HostProblem(name, f"It leads another model, at {node.url}.", REMEDY)
        elif unlisted := _unlisted_workers(node, seen, listed):
            yield HostProblem(
                name,
                f"It leads a model that also runs on {', '.join(unlisted)}, which this inventory lacks.",
                "Use that model's inventory. To drop a worker, list it with llm_state: absent.",
            )


def _works_for(node: Worker, name: str, leader: Observed, *, is_led: bool) -> bool:
    addresses = _addresses(leader)
    if isinstance(leader.node, Leader):
        addresses.update(worker.leader_address for worker in leader.node.workers.values())
    if node.leader_address in addresses:
        return True
    # A leader that was reinstalled or torn down has lost its address, and only its name is left.
    # Nodes of release 0.1.0 have no name.
    return not is_led and node.leader in (None, name)


def _unlisted_workers(node: Leader, seen: Mapping[str, Observed], listed: Collection[str]) -> list[str]:
    """One that was only renamed is known by its address."""
    addresses = {address for host in seen.values() for address in _addresses(host)}
    return [name for name, one in node.workers.items() if name not in listed and one.address not in addresses]


def _addresses(host: Observed) -> set[str]:
    return {entry.address for entry in host.machine.addresses}
