"""Each host's own node: its address, resources, labels and ports."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ...module_utils._host.problem import Problem
from ...module_utils._ray.contract import Observed
from ...module_utils._ray.node import Node
from ...module_utils._ray.published import label_for
from .._fleet import budget
from .._problems import HostProblem, refuse_any
from . import addressing, ports, sizing
from .settings import Settings


@dataclass(frozen=True)
class Host:
    settings: Settings
    seen: Observed


def plan_nodes(present: Mapping[str, Host], head: str, check_mode: bool) -> dict[str, Node]:
    nodes, problems = {}, []
    for name, host in present.items():
        problems += [HostProblem.of(name, problem) for problem in host.seen.problems]
        try:
            _check_interpreter(host)
            nodes[name] = _plan_node(name, host, is_head=name == head, check_mode=check_mode)
            budget.refuse_taken_ports(host.seen.machine, ports.variables(nodes[name]))
        except Problem as problem:
            problems.append(HostProblem.of(name, problem))
    refuse_any(problems)
    return nodes


def _check_interpreter(host: Host) -> None:
    setup, found = host.settings.setup, host.seen.python_version
    if setup.python and found != setup.python_version:
        what = f"is Python {found}" if found else "does not run"
        raise Problem(
            f"ray_python ({setup.python}) {what}, and the fleet's Python is {setup.python_version}.",
            "Name another interpreter, or set ray_python_version for the whole fleet.",
        )


def _plan_node(name: str, host: Host, *, is_head: bool, check_mode: bool) -> Node:
    settings, seen, compute = host.settings, host.seen, host.seen.compute
    assert compute
    address, on_tailnet = addressing.choose(settings, seen, check_mode=check_mode)
    cpus = compute.cpus if settings.num_cpus is None else settings.num_cpus
    gpus = sizing.gpus(settings, compute, seen.node)
    memory, store = sizing.memory(
        settings,
        host_bytes=compute.memory_bytes,
        claimed_bytes=budget.claimed_memory(seen.machine),
        shm_bytes=seen.shm_bytes,
        is_head=is_head,
        unified=gpus.unified,
    )
    kind = gpus.kind if gpus.count else "none"
    return Node(
        name=name,
        is_head=is_head,
        version=settings.setup.version,
        python_version=settings.setup.python_version,
        address=address,
        on_tailnet=on_tailnet,
        cpus=cpus,
        gpus=gpus,
        memory_bytes=memory,
        object_store_bytes=store,
        labels={**settings.labels, "meshfleet/host": label_for(name), "meshfleet/accelerator": kind},
        resources=dict(settings.resources),
        ports=ports.assign(settings, cpus=cpus, is_head=is_head),
        log_bytes=settings.log_limit,
    )
