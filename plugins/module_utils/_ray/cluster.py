"""The cluster as its head sees it, read over the dashboard's HTTP API."""

from __future__ import annotations

import json
import urllib.request
from dataclasses import dataclass
from typing import Any

from .._host import network
from .._host.host import Host, wait_for
from .._host.problem import Problem
from . import service, token
from .layout import Layout

# The most rows that the API returns.
LIMIT = 10_000


class Silent(Problem):
    """The head gave no usable answer."""


@dataclass(frozen=True)
class Cluster:
    host: Host
    layout: Layout

    def survey(self, awaited: dict[str, dict[str, Any]], seconds: float) -> dict[str, Any]:
        """Everything that a status needs, once the awaited members are there or time is up."""
        found: dict[str, Any] = {}
        head = service.for_layout(self.host, self.layout)

        def complete() -> bool:
            try:
                found.update(missing=self._missing(awaited), nodes=self.nodes(), problem=None)
            except Silent as silence:
                missing = dict.fromkeys(awaited, "the head does not answer")
                found.update(missing=missing, nodes=[], problem=silence.as_dict())
            return not found["missing"] and not found["problem"]

        wait_for(lambda: complete() or not head.is_active(), seconds if awaited else 0, 1)
        if not found["missing"]:
            # Ray reports the load every five seconds, so a new node has none at first.
            wait_for(lambda: all(node["free"] for node in found["nodes"]) or not complete(), 8, 0.5)
        return {
            **found,
            "roster": self.layout.stored_roster(),
            "dashboard_url": (self.layout.stored_node() or {}).get("dashboard_url"),
            "launcher": str(self.layout.launcher),
            "log_hint": head.log_hint,
        }

    def nodes(self) -> list[dict[str, Any]]:
        """The living nodes. `free` is None until Ray has reported a node's load."""
        report = self.get("/api/cluster_status")["data"].get("clusterStatus") or {}
        usage = (report.get("loadMetricsReport") or {}).get("usageByNode") or {}
        return [_describe(node, usage) for node in self.living("nodes")]

    def _missing(self, members: dict[str, dict[str, Any]]) -> dict[str, str]:
        """Why each member that is not alive at its address, and reachable there, is not."""
        alive = {node["node_name"]: node["node_ip"] for node in self.living("nodes")}
        reasons, targets = {}, []
        for name, member in members.items():
            if alive.get(name) == member["address"]:
                targets.append({"name": name, **member})
            elif name in alive:
                reasons[name] = f"it registered as {alive[name]}, not {member['address']}"
            else:
                reasons[name] = "it has not joined"
        # A worker joins even if the head cannot call back, and is dropped a minute later.
        for probe in network.probe_all(targets, seconds=3):
            if probe["outcome"] != "open":
                reasons[probe["name"]] = f"the head cannot open {probe['address']}:{probe['port']}"
        return reasons

    def living(self, kind: str) -> list[dict[str, Any]]:
        query = f"limit={LIMIT}&filter_keys=state&filter_predicates=%3D&filter_values=ALIVE"
        return list(self.get(f"/api/v0/{kind}?{query}")["data"]["result"]["result"])

    def get(self, path: str) -> Any:
        node = self.layout.stored_node()
        if not node or not node["is_head"]:
            raise Silent("Ray is not set up on the head.", "Run site.yml.")
        request = urllib.request.Request(
            node["dashboard_url"] + path,
            headers={"Authorization": f"Bearer {token.stored(self.layout)}"},
        )
        try:
            # A proxy from the environment would be handed the token.
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request, timeout=20
            ) as reply:
                return json.load(reply)
        except (OSError, ValueError) as error:
            log = service.for_layout(self.host, self.layout).log_hint
            raise Silent(
                f"The head does not answer at {node['dashboard_url']}: {error}.",
                f"Run site.yml. If that fails, read the head's log: {log}",
            ) from None


def _describe(node: dict[str, Any], usage: dict[str, Any]) -> dict[str, Any]:
    load = usage.get(node["node_id"]) or usage.get(node["node_ip"])
    resources = {"cpus": "CPU", "gpus": "GPU", "memory_bytes": "memory"}
    total = {name: node["resources_total"].get(key, 0) for name, key in resources.items()}
    # The API turns the names in the load report into camel case.
    used = {key.lower(): amounts[0] for key, amounts in (load or {}).items()}
    free = {name: total[name] - used.get(key.lower(), 0) for name, key in resources.items()}
    return {
        "name": node["node_name"],
        "address": node["node_ip"],
        "labels": node["labels"],
        "total": total,
        "free": free if load else None,
    }
