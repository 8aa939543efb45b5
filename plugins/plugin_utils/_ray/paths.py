"""Which paths between nodes to try before Ray changes, and what the outcomes mean."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._firewall import others
from .._problems import HostProblem, refuse_any
from . import ports
from .addressing import PENDING

# Every pair in a small fleet; in a large one, the work still grows only with its size.
PEERS_PER_WORKER = 8


def probes(nodes: Mapping[str, Mapping[str, Any]], head: str) -> dict[str, list[dict[str, Any]]]:
    known = [name for name, node in nodes.items() if node["address"] != PENDING]
    workers = [name for name in known if name != head]
    peers = {head: workers} if head in known else {}
    for index, name in enumerate(workers):
        steps = range(1, min(len(workers), PEERS_PER_WORKER + 1))
        peers[name] = [
            *([head] if head in known else []),
            *(workers[(index + n) % len(workers)] for n in steps),
        ]
    return {
        name: [
            {"name": peer, "address": nodes[peer]["address"], "port": nodes[peer]["ports"][port]}
            for peer in others
            for port in ("gcs", "node_manager", "last_worker")
            if port in nodes[peer]["ports"]
        ]
        for name, others in peers.items()
    }


def check(hosts: Mapping[str, Mapping[str, Any]], probed: Mapping[str, list[dict[str, Any]]]) -> None:
    """`hosts` is from the plan; `probed` has each host's outcomes."""
    refuse_any(_problems(hosts, probed))


def _problems(
    hosts: Mapping[str, Mapping[str, Any]], probed: Mapping[str, list[dict[str, Any]]]
) -> Iterator[HostProblem]:
    blocked: dict[tuple[str, str], dict[str, str]] = {}
    for name, outcomes in probed.items():
        own = hosts[name]["node"]["address"]
        for probe in outcomes:
            if probe["outcome"] == "unreachable":
                blocked.setdefault((probe["name"], probe["address"]), {})[name] = own
            elif probe["source"] != own:
                yield HostProblem(
                    name,
                    f"It reaches {probe['name']} from {probe['source']}, but is admitted as {own}.",
                    f"Set ray_node_address to {probe['source']}, or put every node on one network.",
                )
    for (name, address), sources in blocked.items():
        yield HostProblem(
            name,
            f"Ray's ports at {address} cannot be reached from {', '.join(sources)}.",
            _how_to_open(hosts.get(name), list(sources.values())),
        )


def _how_to_open(target: Mapping[str, Any] | None, sources: list[str]) -> str:
    if not target or not target["host_firewall"]:
        if target and target["node"]["on_tailnet"]:
            return "Check the tailnet's access policy, shields-up, and the host's own firewall."
        return "Check the host's own firewall and routes, or choose another ray_node_address."
    ranges = ports.as_ranges(ports.numbers(target["node"]["ports"]))
    return others.how_to_open(target["host_firewall"], ranges, sources)
