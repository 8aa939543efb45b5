"""The cluster as its head sees it, read over the dashboard's HTTP API."""

from __future__ import annotations

import time
from typing import Any

from .._host import http, network
from .._host.network import Probe
from .._host.problem import Problem
from .._host.stages import Context
from . import dashboard, service, token
from .contract import Awaited, Cluster, LivingNode
from .layout import Layout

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
        return dashboard.rows(self.get(dashboard.listing(kind, "ALIVE")))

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
        usage = dashboard.usage(self.get(dashboard.CLUSTER_STATUS))
        return [LivingNode(**dashboard.describe(node, usage)) for node in self.living("nodes")]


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
