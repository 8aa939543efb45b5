"""Hosts that run a model of another inventory. Changing or removing one would end that model."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from ...module_utils._llm.contract import Found, Observed
from ...module_utils._llm.node import Head, Worker
from ...module_utils._llm.place import Place
from .._problems import HostProblem

REMEDY = (
    "Take it out of this inventory, or first run teardown.yml --tags llm with one that lists that model's "
    "hosts, its leader first. If that model is gone, run systemctl stop {unit} here."
)
UNLISTED = "Use that model's inventory. To drop a host, list it with llm_state: absent."


def problems(seen: Mapping[str, Observed], leader: str, listed: Collection[str]) -> Iterator[HostProblem]:
    """`seen` has each host in the run. `listed` is the whole group."""

    def is_unlisted(name: str, address: str) -> bool:
        """One that was only renamed is known by its address."""
        return name not in listed and not any(address in _addresses(host) for host in seen.values())

    for name, host in seen.items():
        hosts = {}
        for slug, found in host.parts.items():
            if cause := found.is_active and _stranger(name, slug, found, seen, leader, listed):
                yield HostProblem(name, cause, REMEDY.format(unit=Place(slug).unit))
            elif found.is_active and isinstance(found.node, Head):
                hosts.update({worker: contact.address for worker, contact in found.node.workers.items()})
        if host.gateway and name == leader:
            hosts.update(
                {one.host: one.address for slug, one in host.gateway.routes.items() if slug not in host.parts}
            )
        elif host.gateway and not any(isinstance(node, Head) for node in host.nodes.values()):
            cause = f"It leads other models, at {host.gateway.url}."
            yield HostProblem(name, cause, "Take it out of this inventory, or list it first.")
        if unlisted := [other for other, address in hosts.items() if is_unlisted(other, address)]:
            cause = f"It leads a model that also runs on {', '.join(unlisted)}, which this inventory lacks."
            yield HostProblem(name, cause, UNLISTED)


def _stranger(
    name: str, slug: str, found: Found, seen: Mapping[str, Observed], leader: str, listed: Collection[str]
) -> str | None:
    """Says whose model it is, unless it is this leader's."""
    node = found.node
    if isinstance(node, Worker):
        if not _works_for_us(slug, found, node, seen, leader, listed):
            return f"It serves another model, whose head is {node.head_address}."
    elif not node.front or not node.front.gateway:
        if name != leader:
            return f"It leads another model, {node.name}."
    else:
        # A leader that was reinstalled has lost its address, and only its name is left.
        is_ours = node.front.gateway.address in _addresses(seen[leader]) or node.front.leader == leader
        if not is_ours:
            return f"It serves another model, whose leader is {node.front.gateway.address}."
    return None


def _works_for_us(
    slug: str, found: Found, node: Worker, seen: Mapping[str, Observed], leader: str, listed: Collection[str]
) -> bool:
    for name, host in seen.items():
        head = host.nodes.get(slug)
        has_this_worker = isinstance(head, Head) and node.address in (
            one.address for one in head.workers.values()
        )
        if has_this_worker or node.head_address in _addresses(host):
            # The short form's head is always the leader. Any other is looked at by itself.
            return bool(slug) or name == leader
    # A head that was reinstalled or torn down has lost its address, and only its name is left.
    # Nodes of release 0.1.0 have no name.
    heads = listed if slug else [leader]
    return (node.head is None or node.head in heads) and (
        not found.is_led or (node.head or leader) not in seen
    )


def _addresses(host: Observed) -> set[str]:
    return {entry.address for entry in host.machine.addresses}
