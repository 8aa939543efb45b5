"""The cluster's plan, from every host's settings and facts."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._ray.command import LOOPBACK
from ...module_utils._tailscale.daemon import INTERFACE
from .._problems import HostProblem, refuse_any
from . import addressing, fleet, paths, ports
from .nodes import Node, Observed, plan_nodes


def plan(
    hosts: Mapping[str, Observed],
    *,
    head: str,
    head_seen: Mapping[str, Any] | None,
    leaving: set[str],
    check_mode: bool,
) -> dict[str, Any]:
    """`hosts` are those in this run. Other members keep their place, unless `leaving` names them."""
    present = {name: host for name, host in hosts.items() if host.settings.state == "present"}
    gone = leaving | (hosts.keys() - present.keys())
    members_before = head_seen["roster"] if head_seen else {}
    existing = {
        "leaving": [name for name in hosts if name not in present],
        # One that Ansible cannot reach may still be at work, and the firewalls are about to close to it.
        "stopping": sorted(
            n for n in gone if (hosts[n].seen["active"] if n in hosts else n in members_before)
        ),
        "head_stays": head not in gone,
        # Until it restarts, the cluster knows a renamed host, and so its work, by the old name.
        "known_as": {name: name for name in gone}
        | {name: (host.seen["node"] or {}).get("name", name) for name, host in hosts.items()},
    }
    if not present:
        return {"hosts": {}, **existing, "notes": []}
    if head_seen is None or not (head in present or head_seen["node"]):
        cause = "The head is not set up." if head_seen else "The head did not answer, or failed earlier."
        refuse_any([HostProblem(head, cause, "Run site.yml with the head awake and within any --limit.")])
    assert head_seen is not None

    refuse_any(_other_clusters(present, head_seen["node"]))
    nodes = plan_nodes(present, head, check_mode)
    head_node = nodes.get(head) or head_seen["node"]
    roster = {name: address for name, address in members_before.items() if name not in gone}
    refuse_any(_conflicts(present, nodes, head_node, None if head in present else roster))
    planned = {name: node["address"] for name, node in nodes.items() if node["address"] != addressing.PENDING}
    # A host that was renamed in the inventory is still one member.
    taken = set(planned.values())
    roster = {name: address for name, address in roster.items() if address not in taken} | planned

    rotates = any(host.settings.rotate_token for host in present.values())
    probes = paths.probes({head: head_node, **nodes}, head)
    members = {
        name: {"address": node["address"], "port": node["ports"]["node_manager"]}
        for name, node in nodes.items()
    }
    return {
        "hosts": {
            name: {
                "node": node | _link_to_head(node, head_node),
                "firewall": _firewall(node, present[name].seen),
                "host_firewall": present[name].seen["host_firewall"],
                "probes": probes.get(name, []),
                "token_sha256": None if rotates else head_seen["token_sha256"],
                "awaited": members if name == head else {},
                "is_new": not present[name].seen["node"],
            }
            for name, node in nodes.items()
        },
        # As text, which Ansible hands to every host without looking at each entry.
        "roster": json.dumps(roster),
        "members": members,
        "shared_change": _shared_change(head_node, head_seen, rotates=rotates),
        **existing,
        "notes": [str(note) for note in _notes(present, nodes)],
    }


def _shared_change(head: Node, seen: Mapping[str, Any], *, rotates: bool) -> str | None:
    """A change that would lock out any member that misses it."""
    before = seen["node"]
    if not before:
        return None
    differs = {
        "ray_version": head["version"] != before["version"],
        "ray_python_version": head["python_version"] != before["python_version"],
        "ray_port": head["ports"]["gcs"] != before["ports"].get("gcs"),
        # A head that has lost its address has lost its workers already.
        "the head's address": head["address"] != before["address"] and seen["serving"],
        "the token": rotates,
    }
    return " and ".join(name for name, does in differs.items() if does) or None


def _other_clusters(present: Mapping[str, Observed], stored_head: Node | None) -> Iterator[HostProblem]:
    """Our head knows nothing of another cluster's work, so it could not protect that."""
    ours = stored_head["address"] if stored_head and stored_head["is_head"] else None
    for name, host in present.items():
        if host.seen["serving"] and (theirs := host.seen["node"]["head_address"]) != ours:
            yield HostProblem(
                name,
                f"It serves another cluster, whose head is {theirs}.",
                "Take it out of that one first: run teardown.yml --tags ray with that cluster's inventory.",
            )


def _conflicts(
    present: Mapping[str, Observed],
    nodes: Mapping[str, Node],
    head: Node,
    fixed_roster: Mapping[str, str] | None,
) -> Iterator[HostProblem]:
    owners: dict[str, str] = {}
    for name, node in nodes.items():
        address = node["address"]
        yield from fleet.version_mismatches(name, present[name].settings, head["name"], head)
        if address != addressing.PENDING and owners.setdefault(address, name) != name:
            yield HostProblem(
                name,
                f"It has the address {address}, as {owners[address]} does.",
                "List each machine once, or choose another address with ray_node_address.",
            )
        if node["on_tailnet"] != head["on_tailnet"]:
            yield HostProblem(
                name,
                f"It would use {address} and the head {head['address']}; only one of them is on the tailnet.",
                "Put every Ray host in the group tailnet, or set ray_use_tailnet: false for all.",
            )
        if fixed_roster is not None and fixed_roster.get(name) != address:
            yield HostProblem(
                name,
                f"The other nodes' firewalls do not admit {address} yet.",
                "Run site.yml once without --limit.",
            )


def _link_to_head(node: Node, head: Node) -> dict[str, Any]:
    dashboard_host = head["address"] if head["on_tailnet"] else LOOPBACK
    reachable = node["is_head"] or head["on_tailnet"]
    return {
        "head_address": head["address"],
        "head_port": head["ports"]["gcs"],
        "dashboard_host": dashboard_host,
        "dashboard_url": f"http://{dashboard_host}:{head['ports']['dashboard']}" if reachable else None,
    }


def _firewall(node: Node, seen: Mapping[str, Any]) -> dict[str, Any]:
    planned = ports.numbers(node["ports"])
    earlier = [ports.numbers(old["ports"]) for old in (seen["node"], seen["previous_node"]) if old]
    interface = INTERFACE if node["on_tailnet"] else None
    dashboard = node["on_tailnet"] and node["is_head"]
    return {
        "ports": ports.as_ranges(planned),
        # A node keeps its old ports until it restarts, and gets them again if it is rolled back.
        "ports_until_confirmed": ports.as_ranges(planned.union(*earlier)),
        "interface": interface,
        "others": [{"interface": interface, "ports": [str(node["ports"]["dashboard"])]}] if dashboard else [],
    }


def _notes(present: Mapping[str, Observed], nodes: Mapping[str, Node]) -> Iterator[HostProblem]:
    for name, host in present.items():
        yield from (HostProblem(name, **problem) for problem in host.compute["problems"])
        if nodes[name]["gpus"]["count"] and host.seen["closed_gpu_devices"]:
            yield HostProblem(
                name,
                f"Only root can open {', '.join(host.seen['closed_gpu_devices'])}.",
                "Give them to the group render, mode 0660, with a udev rule.",
            )
