"""The best split of a model's layers over nodes in a given order, by dynamic programming."""

from __future__ import annotations

import bisect
import itertools
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from ...module_utils._host.problem import Problem
from .._fields import Faults, Fields
from .._sizes import show_size

OBJECTIVES = ("latency", "throughput")
MOST_LAYERS, MOST_NODES = 512, 128


@dataclass(frozen=True)
class Model:
    layer_bytes: Sequence[float]
    embedding_bytes: float
    head_bytes: float
    # Both for each layer. A token reads only the active experts.
    cache_bytes: Sequence[float]
    active_bytes: Sequence[float]

    @cached_property
    def _read_before(self) -> list[float]:
        return [0, *itertools.accumulate(self.active_bytes)]

    @cached_property
    def _stored_before(self) -> list[float]:
        return [0, *itertools.accumulate(map(sum, zip(self.layer_bytes, self.cache_bytes)))]

    def computed(self, start: int, end: int) -> float:
        """The bytes that a stage reads for each token."""
        head = self.head_bytes if end == len(self.layer_bytes) else 0
        return self._read_before[end] - self._read_before[start] + head

    def stored(self, start: int, end: int) -> float:
        ends = (self.head_bytes if end == len(self.layer_bytes) else 0) + (
            self.embedding_bytes if start == 0 else 0
        )
        return self._stored_before[end] - self._stored_before[start] + ends


@dataclass(frozen=True)
class Node:
    name: str
    memory_bytes: float
    bytes_per_second: float
    hop_seconds: float

    def seconds(self, computed: float) -> float:
        return computed / self.bytes_per_second + self.hop_seconds


class Stage(NamedTuple):
    node: Node
    start: int
    end: int


def layer_plan(model: object, nodes: object, objective: object = "latency") -> dict[str, Any]:
    """The filter."""
    faults = Faults()
    read, listed = _read_model(model, faults), _read_nodes(nodes, faults)
    goal = faults.attempt(Fields({"objective": objective}, "").choice, "objective", OBJECTIVES)
    faults.refuse_any("layer_plan")
    stages = place(read, listed, goal)
    if not stages:
        reason = shortfall(read, listed)
        if percent := _context_percent(read, listed):
            reason += f" So would {percent}% of the context."
        return {"fits": False, "reason": reason}
    ends = ({"has_embedding": s.start == 0, "has_lm_head": s.end == len(read.layer_bytes)} for s in stages)
    return {
        "fits": True,
        "stages": [
            {"host": s.node.name, "start_layer": s.start, "end_layer": s.end, **end}
            for s, end in zip(stages, ends)
        ],
    }


def place(model: Model, nodes: Sequence[Node], objective: str) -> list[Stage]:
    """Empty if nothing fits. Of the plans with the best throughput, the one with the least latency."""
    if not fits(model, nodes):
        return []
    slowest = math.inf if objective == "latency" else _best(model, nodes, max, math.inf)[0]
    return _best(model, nodes, lambda before, seconds: before + seconds, slowest)[1]


def fits(model: Model, nodes: Sequence[Node], more: float = 0) -> bool:
    """Whether there is any plan, were each node to have `more` bytes."""
    reached = {0}
    for node in nodes:
        # Of the places to start from, the nearest leaves the least to hold.
        start, found = 0, set()
        for end in range(1, len(model.layer_bytes) + 1):
            start = end - 1 if end - 1 in reached else start
            if model.stored(start, end) <= node.memory_bytes + more:
                found.add(end)
        reached |= found
    return len(model.layer_bytes) in reached


def shortfall(model: Model, nodes: Sequence[Node]) -> str:
    needed, offered = model.stored(0, len(model.layer_bytes)), sum(node.memory_bytes for node in nodes)
    each = bisect.bisect(range(math.ceil(needed) + 1), False, key=lambda more: fits(model, nodes, more))
    gap = (
        f"{show_size(needed - offered)} too little"
        if needed > offered
        else "but not in pieces that whole layers fit"
    )
    return (
        f"The model needs {show_size(needed)}, and there is {show_size(offered)}: {gap}. "
        f"It would fit with {show_size(each)} more on each."
    )


def _context_percent(model: Model, nodes: Sequence[Node]) -> int:
    """How much of the cache fits; 0 also if the weights alone do not."""

    def is_too_much(percent: int) -> bool:
        return not fits(
            replace(model, cache_bytes=[size * percent / 100 for size in model.cache_bytes]), nodes
        )

    return bisect.bisect(range(1, 100), False, key=is_too_much)


def _best(
    model: Model, nodes: Sequence[Node], combine: Callable[[float, float], float], slowest: float
) -> tuple[float, list[Stage]]:
    # For each number of layers, the best way to place them on the nodes so far. Fewer stages win a tie.
    layers = len(model.layer_bytes)
    best: list[tuple[float, list[Stage]]] = [(0, []), *[(math.inf, list[Stage]())] * layers]
    for node in nodes:
        # Backwards, so that no stage builds on this same node.
        for end in range(layers, 0, -1):
            for start in range(end - 1, -1, -1):
                seconds = node.seconds(model.computed(start, end))
                if seconds > slowest or model.stored(start, end) > node.memory_bytes:
                    break
                cost, stages = combine(best[start][0], seconds), best[start][1]
                if cost < best[end][0] or (cost == best[end][0] and len(stages) + 1 < len(best[end][1])):
                    best[end] = (cost, [*stages, Stage(node, start, end)])
    return best[layers]


def _amount(value: object, where: str, *, positive: bool = False) -> float:
    try:
        # Text too: YAML reads 1e9 as that.
        number = value if isinstance(value, int) else float(value)  # type: ignore[arg-type]
        if not isinstance(value, bool) and 0 <= number < 2**60 and (number or not positive):
            return number
    except (TypeError, ValueError):
        pass
    raise Problem(
        f"{where} is {value!r}.", f"Give a number {'above zero' if positive else 'of zero or more'}."
    )


def _read_model(model: object, faults: Faults) -> Model:
    fields = faults.attempt(Fields, model, "model") or Fields({}, "model")
    given = fields.values
    layers = given.get("layer_bytes")
    if not isinstance(layers, (list, tuple)) or not 1 <= len(layers) <= MOST_LAYERS:
        faults.problems.append(
            Problem("model.layer_bytes is not a list of layers.", f"List 1 to {MOST_LAYERS}.")
        )
        layers = []

    def for_each_layer(key: str, default: object) -> list[float]:
        value = given.get(key, default)
        if not isinstance(value, (list, tuple)):
            return [faults.attempt(_amount, value, fields.at(key))] * len(layers)
        if len(value) != len(layers):
            cause = f"model.{key} has {len(value)} sizes, for {len(layers)} layers."
            faults.problems.append(Problem(cause, "Give one size for all, or one for each."))
            return []
        return [faults.attempt(_amount, size, f"model.{key}[{index}]") for index, size in enumerate(value)]

    sizes = for_each_layer("layer_bytes", []) if layers else []
    embedding, head = (
        faults.attempt(_amount, given.get(key), fields.at(key)) for key in ("embedding_bytes", "head_bytes")
    )
    active = for_each_layer("active_bytes", []) if "active_bytes" in given else sizes
    return Model(sizes, embedding, head, for_each_layer("cache_bytes_per_layer", 0), active)


def _read_nodes(nodes: object, faults: Faults) -> list[Node]:
    if not isinstance(nodes, (list, tuple)) or not 1 <= len(nodes) <= MOST_NODES:
        faults.problems.append(Problem("nodes is not a list of nodes.", f"List 1 to {MOST_NODES}."))
        return []
    found = []
    for index, node in enumerate(nodes):
        if fields := faults.attempt(Fields, node, f"nodes[{index}]"):
            name = faults.attempt(fields.text, "name") or fields.where
            amounts = (
                faults.attempt(
                    _amount, fields.values.get(key), f"{key} of {name}", positive=key == "bytes_per_second"
                )
                for key in ("memory_bytes", "bytes_per_second", "hop_seconds")
            )
            found.append(Node(name, *amounts))
    twice = [name for name, count in Counter(node.name for node in found).items() if count > 1]
    faults.problems += [Problem(f"Two nodes are called {name}.", "Give each its own name.") for name in twice]
    return found
