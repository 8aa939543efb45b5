"""The cluster's plan, from every host's settings and facts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from ...module_utils._host.network import LOOPBACK
from ...module_utils._ray.contract import Desired, Observed
from ...module_utils._ray.node import Node, Roster
from .._problems import HostProblem, Refusal, refuse_any
from . import addressing, fleet
from .nodes import Host, plan_nodes


@dataclass(frozen=True)
class Plan:
    head: str
    head_stays: bool
    # Those in this run.
    hosts: Mapping[str, Host]
    # The members that leave and may be at work. One that Ansible cannot reach counts.
    stopping: list[str]
    # Of the hosts in this run that stay.
    desired: dict[str, Desired] = field(default_factory=dict)
    roster: Roster = field(default_factory=Roster)
    # A change that would lock out any member that misses it.
    shared_change: str | None = None
    notes: list[HostProblem] = field(default_factory=list)

    @property
    def leaving(self) -> list[str]:
        return [name for name in self.hosts if name not in self.desired]

    def known_as(self, name: str) -> str:
        """Until it restarts, the cluster knows a renamed host, and so its work, by the old name."""
        node = self.hosts[name].seen.node if name in self.hosts else None
        return node.name if node else name


def plan(
    hosts: Mapping[str, Host], *, head: str, head_seen: Observed | None, absent: set[str], check_mode: bool
) -> Plan:
    """`hosts` are those in this run. Other members keep their place, unless they are `absent`."""
    present = {name: host for name, host in hosts.items() if name not in absent}
    before = head_seen.roster if head_seen else Roster()
    stopping = sorted(n for n in absent if (hosts[n].seen.is_active if n in hosts else n in before.members))
    removal = Plan(head, head not in absent, hosts, stopping)
    if not present:
        return removal
    if head_seen is None or not (head in present or head_seen.node):
        cause = "The head is not set up." if head_seen else "The head did not answer, or failed earlier."
        raise Refusal([HostProblem(head, cause, "Run site.yml with the head awake and within any --limit.")])

    refuse_any(_other_clusters(present, head_seen.node))
    nodes = plan_nodes(present, head, check_mode)
    head_node = nodes.get(head) or head_seen.node
    assert head_node
    staying = {name: address for name, address in before.members.items() if name not in absent}
    refuse_any(_conflicts(present, nodes, head_node, None if head in present else staying))
    roster = _roster(staying, before, {head: head_node, **nodes})
    rotates = any(host.settings.rotate_token for host in present.values())
    token_sha256 = None if rotates else head_seen.token_sha256
    left_out = [name for name in roster.members if name not in nodes and name != head]
    return replace(
        removal,
        desired={
            name: Desired(
                present[name].settings.setup, _link_to_head(node, head_node), roster, token_sha256, left_out
            )
            for name, node in nodes.items()
        },
        roster=roster,
        shared_change=_shared_change(head_node, head_seen, rotates=rotates),
        notes=list(_notes(present, nodes)),
    )


def _roster(staying: Mapping[str, str], before: Roster, nodes: Mapping[str, Node]) -> Roster:
    planned = {name: node.address for name, node in nodes.items() if node.address != addressing.PENDING}
    # A host that was renamed in the inventory is still one member.
    taken = set(planned.values())
    members = {name: address for name, address in staying.items() if address not in taken} | planned
    ports = {name: known for name, known in before.ports.items() if name in members}
    return Roster(members, ports | {name: nodes[name].probed_ports for name in planned})


def _shared_change(head: Node, seen: Observed, *, rotates: bool) -> str | None:
    before = seen.node
    if not before:
        return None
    differs = {
        "ray_version": head.version != before.version,
        "ray_python_version": head.python_version != before.python_version,
        "ray_port": head.ports.get("gcs") != before.ports.get("gcs"),
        # A head that has lost its address has lost its workers already.
        "the head's address": head.address != before.address and seen.is_serving,
        "the token": rotates,
    }
    return " and ".join(name for name, does in differs.items() if does) or None


def _other_clusters(present: Mapping[str, Host], stored_head: Node | None) -> Iterator[HostProblem]:
    """Our head knows nothing of another cluster's work, so it could not protect that."""
    ours = stored_head.address if stored_head and stored_head.is_head else None
    for name, host in present.items():
        if host.seen.is_serving and host.seen.node and host.seen.node.head_address != ours:
            yield HostProblem(
                name,
                f"It serves another cluster, whose head is {host.seen.node.head_address}.",
                "Take it out of that one first: run teardown.yml --tags ray with that cluster's inventory.",
            )


def _conflicts(
    present: Mapping[str, Host], nodes: Mapping[str, Node], head: Node, fixed_roster: Mapping[str, str] | None
) -> Iterator[HostProblem]:
    owners: dict[str, str] = {}
    for name, node in nodes.items():
        address = node.address
        yield from fleet.version_mismatches(name, present[name].settings.setup, head.name, head)
        if address != addressing.PENDING and owners.setdefault(address, name) != name:
            yield HostProblem(
                name,
                f"It has the address {address}, as {owners[address]} does.",
                "List each machine once, or choose another address with ray_node_address.",
            )
        if node.on_tailnet != head.on_tailnet:
            yield HostProblem(
                name,
                f"It would use {address} and the head {head.address}; only one of them is on the tailnet.",
                "Put every Ray host in the group tailnet, or set ray_use_tailnet: false for all.",
            )
        if fixed_roster is not None and fixed_roster.get(name) != address:
            yield HostProblem(
                name,
                f"The other nodes' firewalls do not admit {address} yet.",
                "Run site.yml once without --limit.",
            )


def _link_to_head(node: Node, head: Node) -> Node:
    dashboard_host = head.address if head.on_tailnet else LOOPBACK
    reachable = node.is_head or head.on_tailnet
    return replace(
        node,
        head_address=head.address,
        head_port=head.ports["gcs"],
        dashboard_host=dashboard_host,
        dashboard_url=f"http://{dashboard_host}:{head.ports['dashboard']}" if reachable else None,
    )


def _notes(present: Mapping[str, Host], nodes: Mapping[str, Node]) -> Iterator[HostProblem]:
    for name, host in present.items():
        if host.seen.compute:
            yield from (HostProblem.of(name, problem) for problem in host.seen.compute.problems)
        closed = host.seen.machine.closed_gpu_devices
        if closed and nodes[name].gpus.count and not host.settings.embedded:
            yield HostProblem(
                name,
                f"Only root can open {', '.join(closed)}.",
                "Give them to the group render, mode 0660, with a udev rule.",
            )
