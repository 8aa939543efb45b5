"""The cluster as its head sees it, read over the dashboard's HTTP API."""

from __future__ import annotations

import time
from typing import Any

from .._host import http, network
from .._host.network import Probe
from .._host.problem import Problem
from .._host.stages import Context
from . import service, token
from .contract import Awaited, Cluster, LivingNode
from .layout import Layout

# The most rows that the API returns.
LIMIT = 10_000
# Ray reports the load every five seconds, so a new node has none at first.
LOAD_SECONDS = 8
POLL_SECONDS = 0.5


class Silent(Problem):
    """The head gave no usable answer."""


class Head:
    def __init__(self, context: Context) -> None:
        self.host, self.layout = context.host, Layout(context.home)
        self.supervisor = service.supervisor(self.host, self.layout)

    def await_members(self, awaited: Awaited) -> Cluster:
        """The cluster, once the members are there or time is up."""
        cluster, deadline = self.look(awaited.members), time.monotonic() + awaited.timeout
        while cluster.missing and time.monotonic() < deadline and self.supervisor.is_active():
            time.sleep(POLL_SECONDS)
            cluster = self.look(awaited.members)
        return cluster

    def await_load(self) -> Cluster:
        cluster, deadline = self.look([]), time.monotonic() + LOAD_SECONDS
        while not all(node.free for node in cluster.nodes) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
            cluster = self.look([])
        return cluster

    def living(self, kind: str) -> list[dict[str, Any]]:
        query = f"limit={LIMIT}&filter_keys=state&filter_predicates=%3D&filter_values=ALIVE"
        return list(self.get(f"/api/v0/{kind}?{query}")["data"]["result"]["result"])

    def get(self, path: str) -> Any:
        node = self.layout.stored_node()
        if not node or not node.is_head:
            raise Silent("Ray is not set up on the head.", "Run site.yml.")
        try:
            return http.ask(f"{node.dashboard_url}{path}", key=token.stored(self.layout), timeout=20)
        except (OSError, ValueError) as error:
            raise Silent(
                f"The head does not answer at {node.dashboard_url}: {error}.",
                f"Run site.yml. If that fails, read the head's log: {self.supervisor.log_hint}",
            ) from None

    def look(self, members: list[Probe]) -> Cluster:
        problem = None
        try:
            nodes = self._nodes()
            missing = _missing(members, nodes)
        except Silent as silence:
            nodes, missing, problem = (
                [],
                {member.name: "the head does not answer" for member in members},
                silence,
            )
        own = self.layout.stored_node()
        return Cluster(
            nodes=nodes,
            roster=self.layout.stored_roster().members,
            missing=missing,
            problem=problem,
            dashboard_url=own.dashboard_url if own else None,
            launcher=str(self.layout.launcher),
            log_hint=self.supervisor.log_hint,
        )

    def _nodes(self) -> list[LivingNode]:
        report = self.get("/api/cluster_status")["data"].get("clusterStatus") or {}
        usage = (report.get("loadMetricsReport") or {}).get("usageByNode") or {}
        return [_describe(node, usage) for node in self.living("nodes")]


def _missing(members: list[Probe], nodes: list[LivingNode]) -> dict[str, str]:
    """Why each member that is not alive at its address, and reachable there, is not."""
    alive = {node.name: node.address for node in nodes}
    reasons, joined = {}, []
    for member in members:
        if alive.get(member.name) == member.address:
            joined.append(member)
        elif member.name in alive:
            reasons[member.name] = f"it registered as {alive[member.name]}, not {member.address}"
        else:
            reasons[member.name] = "it has not joined"
    # A worker joins even if the head cannot call back, and is dropped a minute later.
    for probe in network.probe_all(joined, seconds=3):
        if probe.outcome != "open":
            reasons[probe.name] = f"the head cannot open {probe.address}:{probe.port}"
    return reasons


def _describe(node: dict[str, Any], usage: dict[str, Any]) -> LivingNode:
    load = usage.get(node["node_id"]) or usage.get(node["node_ip"])
    resources = {"cpus": "CPU", "gpus": "GPU", "memory_bytes": "memory"}
    total = {name: node["resources_total"].get(key, 0) for name, key in resources.items()}
    # The API turns the names in the load report into camel case.
    used = {key.lower(): amounts[0] for key, amounts in (load or {}).items()}
    free = {name: total[name] - used.get(key.lower(), 0) for name, key in resources.items()}
    return LivingNode(node["node_name"], node["node_ip"], node["labels"], total, free if load else None)
