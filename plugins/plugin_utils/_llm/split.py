"""Which device holds which layers: as planned, or as the user says."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace

from ...module_utils._host.problem import Problem
from ...module_utils._llm import stored_plan
from ...module_utils._llm.node import CPU
from ...module_utils._llm.stored_plan import Layers
from .._fields import suggest
from .._sizes import show_size
from . import placement
from .devices import Usable
from .placement import Model, Node, Stage

# llama.cpp rounds a request's context up to this.
CONTEXT_STEP = 256
# For each token the leader sends a stage its input and asks for its output, and both ends wake a thread.
TRIPS_A_TOKEN, HANDOVER_SECONDS = 2, 2e-4


@dataclass(frozen=True)
class Wanted:
    context: int
    # The requests at once, each with a cache of its own. With None, four share one.
    parallel: int | None
    # generate or embedding.
    task: str
    objective: str
    split: dict[str, int]

    @property
    def slots(self) -> int:
        return self.parallel or 4

    @property
    def cells(self) -> int:
        return -(-self.context // CONTEXT_STEP) * CONTEXT_STEP * (self.parallel or 1)


def stages(
    model: stored_plan.Model,
    devices: list[Usable],
    round_trips: Mapping[str, float],
    wanted: Wanted,
    *,
    leader: str,
) -> list[Layers]:
    per_token = model.cache_bytes_per_token * (wanted.parallel or 1)
    shape = Model(model.layer_bytes, 0, model.head_bytes, model.cache_bytes_per_token * wanted.cells)
    # llama.cpp's order: the leader's RAM takes the first layers, and its GPUs the last.
    ordered = sorted(
        devices, key=lambda device: 1 if device.host != leader else 0 if device.name == CPU else 2
    )
    left = ordered[0].usable_bytes - model.embedding_bytes
    ordered[0] = replace(ordered[0], usable_bytes=max(0, left))
    if left < 0 and ordered[-1].host == leader and (ordered[-1].borrowed_bytes or 0) >= -left:
        ordered[-1] = replace(ordered[-1], usable_bytes=ordered[-1].usable_bytes + left)
    elif left < 0:
        short = show_size(-left)
        raise Problem(
            f"The leader's RAM is {short} short of holding the embedding.", "List a larger host first."
        )

    def node(device: Usable) -> Node:
        hop = (
            0 if device.host == leader else TRIPS_A_TOKEN * round_trips.get(device.host, 0) + HANDOVER_SECONDS
        )
        return Node(device.label, device.usable_bytes, device.bytes_per_second, hop)

    nodes = {node(device): device for device in ordered if device.takes_layers}
    placed = (
        _by_hand(shape, nodes, wanted.split)
        if wanted.split
        else placement.place(shape, list(nodes), wanted.objective)
    )
    if not placed:
        raise _no_fit(shape, list(nodes), per_token)
    return [
        Layers(
            host=nodes[stage.node].host,
            device=nodes[stage.node].name,
            start_layer=stage.start,
            end_layer=stage.end,
            weight_bytes=int(shape.computed(stage.start, stage.end)),
            cache_bytes=int(shape.cache_bytes_per_layer * (stage.end - stage.start)),
            usable_bytes=int(stage.node.memory_bytes),
            seconds=stage.node.seconds(shape.computed(stage.start, stage.end)),
        )
        for stage in placed
    ]


def _no_fit(shape: Model, nodes: list[Node], per_token: int) -> Problem:
    context = (
        placement.largest_cache(shape, nodes) // per_token // CONTEXT_STEP * CONTEXT_STEP if per_token else 0
    )
    offers = ", ".join(f"{node.name} {show_size(node.memory_bytes)}" for node in nodes if node.memory_bytes)
    return Problem(
        f"{placement.shortfall(shape, nodes)} Usable, beside the embedding: {offers or 'nothing'}.",
        f"Set llm_context: {context}, which fits, or add a host."
        if context
        else "No context would fit. Add a host, or take a smaller quantisation.",
    )


def _by_hand(shape: Model, nodes: Mapping[Node, Usable], split: Mapping[str, int]) -> list[Stage]:
    # A host's name alone means its first GPU, or else its RAM.
    names = {device.label.lower(): node for node, device in nodes.items()}
    for node, device in sorted(nodes.items(), key=lambda item: item[1].name == CPU):
        names.setdefault(device.host.lower(), node)
    counts = dict.fromkeys(nodes, 0)
    for name, count in split.items():
        if name.lower() not in names:
            raise Problem(f"llm_split names {name}, which is no host or device.", suggest(name, names))
        counts[names[name.lower()]] += count
    if (total := sum(counts.values())) != len(shape.layer_bytes):
        raise Problem(
            f"llm_split has {total} layers, and the model {len(shape.layer_bytes)}.", "Make them agree."
        )
    ends = itertools.accumulate(counts.values())
    placed = [Stage(node, end - count, end) for (node, count), end in zip(counts.items(), ends) if count]
    for node, start, end in placed:
        if (over := shape.stored(start, end) - node.memory_bytes) > 0:
            raise Problem(f"llm_split overfills {node.name} by {show_size(over)}.", "Give it fewer layers.")
    return placed
