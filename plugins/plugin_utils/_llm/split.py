"""Which device holds which layers: as planned, or as the user says."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace

from ...module_utils._host.problem import Problem
from ...module_utils._host.suggestions import suggest
from ...module_utils._llm.node import CPU
from ...module_utils._llm.stored_plan import Layers, Model
from .._sizes import show_size
from . import allocations, placement
from .devices import Usable
from .memory import Memory
from .placement import Node, Stage
from .room import TERMS, Room
from .wanted import CONTEXT_STEP, Wanted, padded

__all__ = ["Wanted", "stages"]

# For each token the leader sends a stage its input and asks for its output, and both ends wake a thread.
TRIPS_A_TOKEN, HANDOVER_SECONDS = 2, 2e-4


@dataclass(frozen=True)
class Attempt:
    room: Room
    shape: placement.Model
    nodes: dict[Node, Usable]
    placed: list[Stage]

    @property
    def overfilled(self) -> dict[str, float]:
        excess = {
            node.name: self.shape.stored(start, end) - node.memory_bytes for node, start, end in self.placed
        }
        return {name: size for name, size in excess.items() if size > 0}

    @property
    def fits(self) -> bool:
        return bool(self.placed) and not self.overfilled and self.room.for_layers[self.room.ram] >= 0


def stages(
    model: Model,
    devices: list[Usable],
    round_trips: Mapping[str, float],
    wanted: Wanted,
    *,
    leader: str,
) -> list[Layers]:
    if model.shape and model.shape.is_encoder and not wanted.is_embedding:
        raise Problem(f"{model.name} gives embeddings, and cannot generate text.", "Set task: embedding.")
    # llama.cpp's order: the leader's RAM takes the first layers, and its GPUs the last.
    ordered = sorted(
        devices, key=lambda device: 1 if device.host != leader else 0 if device.name == CPU else 2
    )
    hops = {
        device.host: TRIPS_A_TOKEN * round_trips.get(device.host, 0) + HANDOVER_SECONDS for device in ordered
    }
    hops[leader] = 0
    found = _first_fit(Memory(model, wanted), ordered, hops)
    if not found.fits:
        raise _no_fit(found, hops)
    placed = [(found.nodes[node], start, end) for node, start, end in found.placed]
    seconds = [node.seconds(found.shape.computed(start, end)) for node, start, end in found.placed]
    return allocations.describe(found.room, placed, seconds)


def _first_fit(memory: Memory, devices: list[Usable], hops: Mapping[str, float]) -> Attempt:
    """Or else the last attempt. A projector that the user did not name gives way to the model itself."""
    projector = memory.model.projector
    choices = [False] if not projector or memory.wanted.is_embedding else [True]
    if projector and not projector.is_named:
        choices.append(False)
    for has_projector, terms in itertools.product(choices, TERMS):
        if (found := _settle(Room(memory, devices, terms, has_projector), hops)).fits:
            break
    return found


def _settle(room: Room, hops: Mapping[str, float]) -> Attempt:
    """The buffers depend on the plan, so plan again until there was room for those that it needs."""
    found = _attempt(room, hops)
    if not found.fits:
        return found
    has_layers_in_ram = found.nodes[found.placed[0].node] is room.ram
    needed = replace(
        room,
        is_pipelined=room.is_pipelined or (len(found.placed) > 1 and not has_layers_in_ram),
        has_layers_in_ram=room.has_layers_in_ram or has_layers_in_ram,
    )
    if needed == room:
        return found
    found = _settle(needed, hops)
    if needed.for_layers[room.ram] < 0 and has_layers_in_ram and not room.memory.wanted.split:
        # The RAM has room for layers, but not for computing them.
        return _settle(
            replace(room, devices=[replace(room.ram, takes_layers=False), *room.devices[1:]]), hops
        )
    return found


def _attempt(room: Room, hops: Mapping[str, float]) -> Attempt:
    memory, model, wanted = room.memory, room.memory.model, room.memory.wanted
    caches = memory.caches
    if not room.terms.has_states_in_headroom:
        caches = [cache + state for cache, state in zip(caches, memory.states)]
    read = [layer.read_bytes for layer in memory.shape.layers]
    shape = placement.Model(model.layer_bytes, 0, model.head_bytes, caches, read)
    sizes = dict(room.for_layers)
    if shape.stored(0, len(read)) - room.shared_head <= sizes[room.ram]:
        sizes[room.ram] += room.shared_head
    nodes = {
        Node(one.label, max(0, left) if one.takes_layers else 0, one.bytes_per_second, hops[one.host]): one
        for one, left in sizes.items()
    }
    if wanted.split:
        placed = _by_hand(memory, nodes, wanted.split)
    else:
        placed = placement.place(shape, list(nodes), wanted.objective)
    return Attempt(room, shape, nodes, placed)


def _no_fit(last: Attempt, hops: Mapping[str, float]) -> Problem:
    room, memory = last.room, last.room.memory

    def is_too_long(context: int) -> bool:
        shorter = Memory(memory.model, replace(memory.wanted, context=context))
        return not _first_fit(shorter, room.devices, hops).fits

    contexts = range(CONTEXT_STEP, padded(memory.wanted.context), CONTEXT_STEP)
    context = CONTEXT_STEP * bisect.bisect(contexts, False, key=is_too_long)
    shorter = f"Set llm_context: {context}, which fits, or " if context else ""
    if (short := -room.for_layers[room.ram]) > 0:
        what = "the embedding, the projector" if room.projector_device is room.ram else "the embedding"
        return Problem(
            f"The leader's RAM is {show_size(short)} short of holding {what} and the buffers.",
            f"{shorter}list a larger host first." if shorter else "List a larger host first.",
        )
    if last.overfilled:
        name, size = next(iter(last.overfilled.items()))
        remedy = f"{shorter}give it fewer layers." if shorter else "Give it fewer layers."
        return Problem(f"llm_split overfills {name} by {show_size(size)}.", remedy)
    offers = ", ".join(f"{one.name} {show_size(one.memory_bytes)}" for one in last.nodes if one.memory_bytes)
    return Problem(
        f"{placement.shortfall(last.shape, list(last.nodes))} Usable for layers: {offers or 'nothing'}.",
        f"{shorter}add a host."
        if shorter
        else "No context would fit. Add a host, or take a smaller quantisation.",
    )


def _by_hand(memory: Memory, nodes: Mapping[Node, Usable], split: Mapping[str, int]) -> list[Stage]:
    # A host's name alone means its first GPU, or else its RAM.
    names = {device.label.lower(): node for node, device in nodes.items()}
    for node, device in sorted(nodes.items(), key=lambda item: item[1].name == CPU):
        names.setdefault(device.host.lower(), node)
    counts = dict.fromkeys(nodes, 0)
    for name, count in split.items():
        if name.lower() not in names:
            raise Problem(f"llm_split names {name}, which is no host or device.", suggest(name, names))
        counts[names[name.lower()]] += count
    # The layers for multi-token prediction come last and are not loaded, so they may be counted or not.
    layers = len(memory.shape.layers)
    if (total := sum(counts.values())) not in (layers, layers + memory.shape.skipped_layers):
        raise Problem(f"llm_split has {total} layers, and the model {layers}.", "Make them agree.")
    bounds = [0, *(min(end, layers) for end in itertools.accumulate(counts.values()))]
    return [Stage(node, start, end) for node, start, end in zip(counts, bounds, bounds[1:]) if start < end]
