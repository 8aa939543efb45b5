"""The share's plan, from every host's settings and facts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ...module_utils._storage import contract
from ...module_utils._storage.node import Client, Export, Node
from .._problems import HostProblem, for_each, refuse_any
from . import routes
from .routes import Host, Route


@dataclass(frozen=True)
class Plan:
    server: str
    # Those in this run.
    hosts: Mapping[str, Host]
    # Of those that stay.
    nodes: dict[str, Node]
    # None if the server exports nothing, or is not in this run.
    export: Export | None
    leaving: list[str]
    # They cannot be set up without the server.
    waiting: list[str]

    @property
    def unmounting(self) -> list[str]:
        moving = [name for name, node in self.nodes.items() if self._remote(name) not in (None, node.remote)]
        return [*moving, *(name for name in self.leaving if self._remote(name))]

    @property
    def serves(self) -> bool:
        """Whether the server has work."""
        if not self.export:
            return False
        seen = self.hosts[self.server].seen
        return self.export != seen.export or contract.SERVE.name in seen.pending

    @property
    def mounting(self) -> list[str]:
        seen = {name: self.hosts[name].seen for name in self.nodes}
        return [
            n
            for n, node in self.nodes.items()
            if node != seen[n].node or contract.MOUNT.name in seen[n].pending
        ]

    @property
    def proving(self) -> list[str]:
        """Those that have changed or were never proven, and the server to compare them with."""
        changed = {*self.mounting, *(name for name in self.nodes if not self.hosts[name].seen.is_published)}
        if self.server not in self.nodes or not (changed or self.serves):
            return []
        return [name for name in self.nodes if name in changed or name == self.server]

    @property
    def is_converged(self) -> bool:
        return not (self.leaving or self.waiting or self.mounting or self.proving)

    def _remote(self, name: str) -> str | None:
        node = self.hosts[name].seen.node
        return node.remote if node else None


def plan(hosts: Mapping[str, Host], *, server: str, absent: set[str], check_mode: bool) -> Plan:
    """`hosts` are those in this run. Other clients keep their place, unless they are `absent`."""
    present = {name: host for name, host in hosts.items() if name not in absent}
    leaving = [name for name, host in hosts.items() if name in absent and host.seen.is_set_up]
    refuse_any(HostProblem.of(name, one) for name, host in present.items() for one in host.seen.problems)
    if server in leaving:
        refuse_any(_stranded(server, hosts))
    if server not in present:
        nodes = {name: h.seen.node for name, h in present.items() if h.seen.node and h.seen.is_published}
        return Plan(server, hosts, nodes, None, leaving, [name for name in present if name not in nodes])
    setup, seen = present[server].settings.setup, present[server].seen
    if setup.existing:
        return Plan(
            server, hosts, dict.fromkeys(present, Node(setup.path, None, "existing")), None, leaving, []
        )

    assert seen.folder
    chosen = for_each(
        present, lambda name: routes.choose(present[name], present[server], check_mode=check_mode)
    )
    before = seen.export.clients if seen.export else {}
    export = Export(seen.folder, not setup.source, _clients(before, chosen, absent))
    nodes = {
        name: Node(setup.path, f"{route.server_address}:{export.files}", route.network)
        for name, route in chosen.items()
    }
    return Plan(server, hosts, nodes, export, leaving, [])


def _clients(
    before: Mapping[str, Client], chosen: Mapping[str, Route], absent: set[str]
) -> dict[str, Client]:
    # A host that was renamed in the inventory is still one client.
    taken = {address for route in chosen.values() for address in route.client.addresses}
    staying = {n: one for n, one in before.items() if n not in absent and taken.isdisjoint(one.addresses)}
    return staying | {name: route.client for name, route in chosen.items()}


def _stranded(server: str, hosts: Mapping[str, Host]) -> Iterator[HostProblem]:
    """A client that is not in this run may have writes to send, and would hang on its mount for good."""
    export = hosts[server].seen.export
    if export and not hosts[server].settings.interrupt_work:
        for name in export.clients.keys() - hosts.keys():
            yield HostProblem(
                name,
                f"It may still use the share on {server}, and is asleep or outside this run.",
                "Wake it, and run this again. If it is gone for good, add -e storage_interrupt_work=true.",
            )
