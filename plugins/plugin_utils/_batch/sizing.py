"""Nodes, processes, threads and group size for an MPI job whose observations all stay in memory.

The job starts nodes x node_procs ranks and fills the nodes in order. Observations are spread evenly over the
groups, earlier ones taking any extra, and evenly over a group's ranks. So the first node is the fullest.
"""

from __future__ import annotations

import bisect
import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from ...module_utils._host.problem import Problem
from .._fields import Faults, Fields

MOST_NODES, MOST_NODE_PROCS = 200_000, 1024
SYSTEM_KEYS = ("max_nodes", "node_mem_gb", "node_max_procs", "omp_min_threads")


class Shape(NamedTuple):
    nodes: int
    node_procs: int
    group_size: int

    @property
    def groups(self) -> int:
        return self.nodes * self.node_procs // self.group_size


@dataclass(frozen=True)
class Need:
    max_nodes: int
    node_memory: Fraction
    node_max_procs: int
    min_threads: int
    count: int
    memory: Fraction
    cap: int

    def allows(self, shape: Shape) -> bool:
        nodes, procs, group = shape
        if (
            not (1 <= nodes <= self.max_nodes and procs >= 1 and 1 <= group <= self.cap)
            or nodes * procs % group
        ):
            return False
        each, extra = divmod(self.count, shape.groups)
        held = each * procs + min(procs, extra * group)
        return held * self.memory <= self.node_memory * group


def job_size(system: object, requirements: object, large_groups: object = False) -> dict[str, Any]:
    """The filter."""
    faults = Faults()
    attempt = faults.attempt
    machine, job = attempt(Fields, system, "system"), attempt(Fields, requirements, "requirements")
    large = attempt(Fields({"large_groups": large_groups}, "").flag, "large_groups")
    faults.refuse_any("job_size")
    need = Need(
        attempt(machine.whole, "max_nodes", most=MOST_NODES),
        attempt(_gigabytes, machine, "node_mem_gb"),
        attempt(machine.whole, "node_max_procs", most=MOST_NODE_PROCS),
        attempt(machine.whole, "omp_min_threads"),
        attempt(job.whole, "obs_count"),
        attempt(_gigabytes, job, "obs_mem_gb"),
        attempt(job.whole, "obs_max_procs"),
    )
    faults.refuse_any("job_size")
    shape = _choose(need, large=large)
    if not shape:
        return {"fits": False, "reason": _reason(need)}
    threads = need.node_max_procs * need.min_threads // shape.node_procs
    return {"fits": True, "omp_threads": threads, **shape._asdict()}


def _gigabytes(fields: Fields, key: str) -> Fraction:
    value = fields.require(key)
    try:
        # By way of text, so that ten times 0.4 fills 4 exactly.
        if not isinstance(value, bool) and 0 < float(value) < 1e12:
            return Fraction(str(value).strip())
    except (ValueError, TypeError):
        pass
    raise Problem(f"{fields.at(key)} is {value!r}.", "Give a number of gigabytes above zero.")


def _choose(need: Need, *, large: bool) -> Shape | None:
    if (
        need.count * need.memory > need.max_nodes * need.node_memory
        or need.memory > need.cap * need.node_memory
    ):
        return None
    usual = _large_groups(need) if large else _small_groups(need)
    if usual and need.allows(usual):
        return usual
    # Groups without an observation are a last resort, but sometimes the only way to spread the memory.
    return _search(need, large=large, idle=False) or _search(need, large=large, idle=True)


def _small_groups(need: Need) -> Shape | None:
    """TOAST's choice: the smallest group that holds an observation, and a group for each."""
    procs = group = need.node_max_procs
    if need.memory > need.node_memory:
        group *= need.memory // need.node_memory + 1
    while group <= procs and group % 2 == 0 and need.node_memory * group / procs > 2 * need.memory:
        group //= 2
    while group > need.cap:
        group, procs = group // 2, procs // 2
    return _packed(need.count, procs, group)


def _large_groups(need: Need) -> Shape | None:
    """TOAST's choice: groups as large as the cap allows, each with all the observations that it holds."""
    procs = group = need.node_max_procs
    if need.cap > procs:
        group *= min(need.cap // procs, need.max_nodes)
    while group % 2 == 0 and group >= 2 * need.cap:
        group //= 2
    each = need.node_memory * group / procs // need.memory
    return _packed(-(-need.count // each), procs, group) if each else None


def _packed(groups: int, procs: int, group: int) -> Shape | None:
    if not procs:
        return None
    nodes = -(-groups * group // procs)
    while procs > groups * group:
        procs //= 2
    return Shape(nodes, procs, group)


def _search(need: Need, *, large: bool, idle: bool) -> Shape | None:
    """The most processes a node that fit, the group that the mode prefers, then the fewest nodes."""
    most = need.node_max_procs
    for procs in sorted(range(most, 0, -1), key=lambda procs: most % procs > 0):
        for group in _group_sizes(need, procs, large=large):
            stride = group // math.gcd(group, procs)
            limit = need.max_nodes if idle else min(need.max_nodes, need.count * group // procs)
            # More nodes never fill the first one further.
            counts = range(stride, limit + 1, stride)
            if counts and need.allows(Shape(counts[-1], procs, group)):
                index = bisect.bisect(counts, False, key=lambda n: need.allows(Shape(n, procs, group)))
                return Shape(counts[index], procs, group)
    return None


def _group_sizes(need: Need, procs: int, *, large: bool) -> Iterator[int]:
    """Beyond max_nodes and a node's processes, only whole nodes: any other size has a smaller twin."""
    least = math.ceil(need.memory * procs / need.node_memory)
    any_size = range(least, min(need.cap, max(need.max_nodes, procs)) + 1)
    first_whole = -(-max(least, any_size.stop) // procs) * procs
    whole_nodes = range(first_whole, min(need.cap, need.max_nodes * procs) + 1, procs)
    for sizes in (whole_nodes[::-1], any_size[::-1]) if large else (any_size, whole_nodes):
        yield from sizes


def _reason(need: Need) -> str:
    count, each, node = need.count, float(need.memory), float(need.node_memory)
    if need.count * need.memory > need.max_nodes * need.node_memory:
        return f"It needs {count * each:g} GB, and the system has {need.max_nodes} x {node:g} GB."
    if need.memory > need.cap * need.node_memory:
        return f"An observation of {each:g} GB needs more nodes of {node:g} GB than its {need.cap} processes."
    return (
        f"{count} observations of {each:g} GB, each on at most {need.cap} processes, cannot be spread "
        f"over {need.max_nodes} x {node:g} GB."
    )
