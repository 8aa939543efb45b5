"""Every port of a node, pinned."""

from __future__ import annotations

from ...module_utils._host.problem import Problem
from ...module_utils._ray.node import Node
from .settings import Settings

EVERY_NODE = ("node_manager", "object_manager", "agent_http", "agent_grpc", "runtime_env_agent", "metrics")
HEAD_ONLY = ("client_server", "autoscaler_metrics", "dashboard_metrics")
# Each worker process takes a port. Tasks that wait on other tasks give up their CPU but keep their process.
WORKERS_PER_CPU = 4


def assign(settings: Settings, *, cpus: int, is_head: bool) -> dict[str, int]:
    names = (*EVERY_NODE, *(HEAD_ONLY if is_head else ()), "first_worker")
    ports = {name: settings.port_base + offset for offset, name in enumerate(names)}
    # One more, for a driver.
    ports["last_worker"] = last = ports["first_worker"] + WORKERS_PER_CPU * cpus + settings.max_actors
    if last > 65535:
        raise Problem(f"The node's ports would run up to {last}.", "Lower ray_port_base or ray_max_actors.")
    if is_head:
        fixed = {"gcs": settings.port, "dashboard": settings.dashboard_port}
        if len({port for port in fixed.values() if not settings.port_base <= port <= last}) < len(fixed):
            raise Problem(
                f"ray_port, ray_dashboard_port and the range {settings.port_base}-{last} overlap.",
                "Move one of them; ray_port_base moves the range.",
            )
        ports |= fixed
    return ports


def variables(node: Node) -> dict[int, str]:
    """For each of its ports, the variable that moves it."""
    found = dict.fromkeys(node.port_numbers, "ray_port_base")
    if node.is_head:
        found |= {node.ports["gcs"]: "ray_port", node.ports["dashboard"]: "ray_dashboard_port"}
    return found
