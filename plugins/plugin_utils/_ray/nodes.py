"""Each host's own node: its address, resources, labels and ports."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...module_utils._host.problem import Problem
from .._problems import HostProblem, refuse_any
from . import addressing, ports, sizing
from .settings import LABEL_VALUE, Settings

Node = dict[str, Any]


@dataclass(frozen=True)
class Observed:
    settings: Settings
    # From compute_facts, which a host that is leaving does not run, and from ray_facts.
    compute: Mapping[str, Any]
    seen: Mapping[str, Any]


def plan_nodes(present: Mapping[str, Observed], head: str, check_mode: bool) -> dict[str, Node]:
    nodes, problems = {}, []
    for name, host in present.items():
        problems += [HostProblem(name, **problem) for problem in host.seen["problems"]]
        try:
            _check_interpreter(host)
            nodes[name] = _plan_node(name, host, is_head=name == head, check_mode=check_mode)
        except Problem as problem:
            problems.append(HostProblem(name, **problem.as_dict()))
    refuse_any(problems)
    return nodes


def _check_interpreter(host: Observed) -> None:
    found, wanted = host.seen["python_version"], host.settings.python_version
    if host.settings.python and found != wanted:
        what = f"is Python {found}" if found else "does not run"
        raise Problem(
            f"ray_python ({host.settings.python}) {what}, and the fleet's Python is {wanted}.",
            "Name another interpreter, or set ray_python_version for the whole fleet.",
        )


def _plan_node(name: str, host: Observed, *, is_head: bool, check_mode: bool) -> Node:
    settings, seen = host.settings, host.seen
    address, on_tailnet = addressing.choose(settings, seen, check_mode=check_mode)
    cpus = host.compute["cpus"] if settings.num_cpus is None else settings.num_cpus
    gpus = sizing.gpus(settings, host.compute, seen["node"])
    memory, store = sizing.memory(
        settings,
        host_bytes=host.compute["memory_bytes"],
        shm_bytes=seen["shm_bytes"],
        is_head=is_head,
        unified=gpus["unified"],
    )
    assigned = ports.assign(settings, cpus=cpus, is_head=is_head)
    ports.refuse_taken(assigned, seen["foreign_ports"])
    kind = gpus["kind"] if gpus["count"] else "none"
    return {
        "name": name,
        "is_head": is_head,
        "version": settings.version,
        "python_version": settings.python_version,
        "address": address,
        "on_tailnet": on_tailnet,
        "cpus": cpus,
        "gpus": gpus,
        "memory_bytes": memory,
        "object_store_bytes": store,
        "labels": {**settings.labels, "meshfleet/host": label_for(name), "meshfleet/accelerator": kind},
        "resources": dict(settings.resources),
        "ports": assigned,
        "log_bytes": settings.log_limit,
    }


def label_for(name: str) -> str:
    """The host's name, or if Ray would refuse that, something like it that is still unique."""
    if re.fullmatch(LABEL_VALUE, name):
        return name
    readable = re.sub(r"[^A-Za-z0-9]+", "-", name)[:50].strip("-")
    return f"{readable}-{hashlib.sha256(name.encode()).hexdigest()[:8]}".lstrip("-")
