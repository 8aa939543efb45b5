"""A placement as its stages, with all that llama.cpp allocates for it."""

from __future__ import annotations

from dataclasses import replace

from ...module_utils._llm.node import CPU
from ...module_utils._llm.stored_plan import Extra, Layers
from .devices import Usable
from .room import TERMS, Room

EMBEDDING, BUFFERS, CHECKPOINTS, PROJECTOR = "embedding", "buffers", "checkpoints", "projector"


def describe(room: Room, placed: list[tuple[Usable, int, int]], seconds: list[float]) -> list[Layers]:
    """`placed` has each stage's device, first layer and end."""
    memory, model = room.memory, room.memory.model
    in_ram = placed[0][2] if placed[0][0] is room.ram else 0
    room = replace(room, is_pipelined=len(placed) > 1 and not in_ram, has_layers_in_ram=bool(in_ram))
    caches, states, stages = memory.caches, memory.states, []
    for (device, start, end), time in zip(placed, seconds):
        buffer = memory.device_buffer(start, end, is_pipelined=room.is_pipelined)
        head = model.head_bytes if end == len(model.layer_bytes) else 0
        stages.append(
            Layers(
                host=device.host,
                device=device.name,
                start_layer=start,
                end_layer=end,
                weight_bytes=sum(model.layer_bytes[start:end]) + head,
                cache_bytes=sum(caches[start:end]) + sum(states[start:end]),
                usable_bytes=room.for_layers[device],
                seconds=time,
                buffer_bytes=0 if device is room.ram else buffer + room.borrowed_weights(device),
            )
        )
    shared = room.shared_head if in_ram == len(model.layer_bytes) else 0
    extras = [
        Extra(CPU, EMBEDDING, model.embedding_bytes - shared),
        Extra(CPU, BUFFERS, memory.leader_buffers(in_ram, is_pipelined=room.is_pipelined)),
    ]
    if model.projector and room.projector_device:
        extras.append(Extra(room.projector_device.name, PROJECTOR, model.projector.size))
    if 0 < memory.checkpoints() <= _ram_left(room, stages, extras):
        extras.append(Extra(CPU, CHECKPOINTS, memory.checkpoints()))
    return [*stages[:-1], replace(stages[-1], extras=extras)]


def _ram_left(room: Room, stages: list[Layers], extras: list[Extra]) -> int:
    ram, gpu = room.ram, room.unified_gpu(room.ram.host)

    def held(device: Usable) -> int:
        own = (stage for stage in stages if (stage.host, stage.device) == (device.host, device.name))
        return sum(stage.size for stage in own) + sum(one.size for one in extras if one.device == device.name)

    left = ram.usable_bytes + int(ram.headroom_bytes * TERMS[0].headroom_share) - held(ram)
    return left + min(gpu.borrowed_bytes or 0, gpu.usable_bytes - held(gpu)) if gpu else left
