"""Waiting, on the head, until nodes can stop without ending anyone's work."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .._host import idle
from . import dashboard
from .contract import Idle
from .head import Head, Silent
from .service import listening_ports

# Ray's libraries leave detached actors in these, for statistics and bookkeeping, when a script has ended.
# While a script uses them, its job counts. Ray Serve's are not here: they hold the user's applications.
RAYS_OWN_NAMESPACES = (
    "ActorLocationTracker",
    "AutoscalingCoordinator",
    "AutoscalingRequester",
    "DataUsageCollectionActor",
    "_dataset_stats_actor",
    "_dataset_stats_summary_actor",
    "_train_state_actor",
    "llm_batch_telemetry",
    "llm_serve_telemetry",
    "ray_data_shuffle_disk",
)


@dataclass(frozen=True)
class IdleWait:
    head: Head
    request: Idle
    _drained: set[str] = field(default_factory=set)

    def wait(self) -> None:
        service = f"Ray on {', '.join(self.request.names)}"
        idle.wait(self.obstacle, service=service, role="ray", timeout=self.request.timeout)

    def obstacle(self) -> str | None:
        try:
            work = self._work()
        except Silent as silence:
            return None if self.request.silence_is_idle else f"There is no telling what runs. {silence.cause}"
        if not work:
            return None
        running = f"This is still running: {', '.join(work[:20])}."
        return (
            f"{running} It takes no new work, and leaves the cluster once idle." if self._drained else running
        )

    def _work(self) -> list[str]:
        """What stopping the nodes could end. Any job counts, since its objects may be on any node."""
        head, names, own = self.head, self.request.names, self.head.layout.stored_node()
        if not own or not head.supervisor.is_active() or "gcs" not in listening_ports(head.host, head.layout):
            return []
        # The head takes every node's actors with it.
        head_stops = own.name in names
        nodes = [node for node in head.living("nodes") if head_stops or node["node_name"] in names]
        if not nodes and not head_stops:
            return []
        stopping = {node["node_id"] for node in nodes}
        jobs = dashboard.running_jobs(head.get(dashboard.JOBS))
        actors = [
            actor
            for actor in head.living("actors")
            if actor["node_id"] in stopping and not is_rays_own(actor)
        ]
        if self.request.drains and (jobs or actors):
            self._drain(nodes, jobs)
        return [
            *(
                f"job {job['submission_id'] or job['job_id']} ({dashboard.program(job['entrypoint'])})"
                for job in jobs
            ),
            *(f"actor {actor['name'] or actor['actor_id']} ({actor['class_name']})" for actor in actors),
        ]

    def _drain(self, nodes: list[dict[str, Any]], jobs: list[dict[str, Any]]) -> None:
        """Ray ends a drained node when it has no task, actor or object left, even under a driver."""
        drivers = {(job.get("driver_info") or {}).get("node_ip_address") for job in jobs}
        for node in nodes:
            if node["node_id"] not in self._drained and node["node_ip"] not in drivers:
                reason = ["--reason=DRAIN_NODE_REASON_PREEMPTION", "--reason-message=removed from the fleet"]
                self.head.host.must(
                    [
                        self.head.layout.launcher,
                        "ray",
                        "drain-node",
                        f"--node-id={node['node_id']}",
                        *reason,
                    ],
                    doing=f"drain {node['node_name']}",
                    remedy="Run this again when the cluster is idle.",
                )
                self._drained.add(node["node_id"])


def is_rays_own(actor: dict[str, Any]) -> bool:
    """By namespace, since a user's class may have any name."""
    namespace = actor["ray_namespace"] or ""
    # Ray Data's memory tracer alone lives in the user's namespace.
    is_tracer = (actor["class_name"], actor["name"]) == ("_MemActor", "mem_tracing_actor")
    return is_tracer or namespace in RAYS_OWN_NAMESPACES or namespace.startswith("_ray_internal")
