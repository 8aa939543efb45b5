"""Hosts that run a model which the inventory does not describe. Changing or removing one would end it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from ...module_utils._llm import layout
from .._problems import HostProblem
from .member import Values

REMEDY = (
    "Take it out of this inventory, or first run teardown.yml --tags llm with one that lists that model's "
    f"hosts, its leader first. If that model is gone, run systemctl stop {layout.UNIT} here."
)


def problems(seen: Mapping[str, Values], leader: str, listed: Collection[str]) -> Iterator[HostProblem]:
    """`seen` has the survey of each host in the run. `listed` is the whole group."""
    for name, host in seen.items():
        node = host["node"]
        if not node or not host["active"]:
            continue
        if not node["is_leader"]:
            if not _works_for(host, leader, seen[leader]):
                cause = f"It serves another model, whose leader is {node['leader_address']}."
                yield HostProblem(name, cause, REMEDY)
        elif name != leader:
            yield HostProblem(name, f"It leads another model, at {node['url']}.", REMEDY)
        elif unlisted := _unlisted_workers(node, seen, listed):
            yield HostProblem(
                name,
                f"It leads a model that also runs on {', '.join(unlisted)}, which this inventory lacks.",
                "Use that model's inventory. To drop a worker, list it with llm_state: absent.",
            )


def _works_for(worker: Values, name: str, leader: Values) -> bool:
    node = worker["node"]
    earlier_addresses = {one["leader_address"] for one in leader["node"].get("workers", [])}
    if node["leader_address"] in _addresses(leader) | earlier_addresses:
        return True
    # A leader that was reinstalled or torn down has lost its address, and only its name is left.
    # Nodes of release 0.1.0 have no name.
    return not worker["is_led"] and node.get("leader", name) == name


def _unlisted_workers(node: Values, seen: Mapping[str, Values], listed: Collection[str]) -> list[str]:
    """One that was only renamed is known by its address."""
    addresses = {address for host in seen.values() for address in _addresses(host)}
    return [
        one["host"]
        for one in node["workers"]
        if one["host"] not in listed and one["address"] not in addresses
    ]


def _addresses(host: Values) -> set[str]:
    return {entry["address"] for entry in host["addresses"]}
