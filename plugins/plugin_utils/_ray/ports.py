"""Every port of a node, pinned."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ...module_utils._host.problem import Problem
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


def numbers(ports: Mapping[str, int]) -> set[int]:
    return {*ports.values(), *range(ports["first_worker"], ports["last_worker"])}


def as_ranges(ports: Iterable[int]) -> list[str]:
    runs: list[list[int]] = []
    for port in sorted(ports):
        if runs and runs[-1][1] == port - 1:
            runs[-1][1] = port
        else:
            runs.append([port, port])
    return [str(low) if low == high else f"{low}-{high}" for low, high in runs]


def refuse_taken(ports: Mapping[str, int], foreign: Iterable[int]) -> None:
    if taken := sorted(numbers(ports).intersection(foreign)):
        options = {ports.get("gcs"): "ray_port", ports.get("dashboard"): "ray_dashboard_port"}
        raise Problem(
            f"Another program listens on port {', '.join(map(str, taken))}.",
            "Stop it (`sudo ss -ltnp` names it), or move Ray with "
            f"{' and '.join(sorted({options.get(port, 'ray_port_base') for port in taken}))}.",
        )
