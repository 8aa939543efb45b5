"""A host's devices that can hold layers, with the memory that each can spare.

Memory is counted in pools, which have the devices' names. On unified memory, what the GPU holds counts in
its own pool and in the RAM's.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ...module_utils._host.problem import Problem
from ...module_utils._host.suggestions import suggest
from ...module_utils._llm import toolkit
from ...module_utils._llm.node import CPU
from ...module_utils._llm.stored_plan import Device, Measurement
from .._fleet.budget import reserved_memory
from .member import Member

# For llama.cpp's working buffers and whatever else starts on the host: a share, and at least this much.
HEADROOM_SHARE, LEAST_HEADROOM = 0.08, 1 << 30
# Until there is a build to measure with.
GUESSED_SPEED, GUESSED_GPU_SPEED = 2e10, 2e11


@dataclass(frozen=True)
class Usable:
    host: str
    name: str
    # For weights and cache.
    usable_bytes: int
    bytes_per_second: float
    # What the device has beyond that, where working buffers may go.
    headroom_bytes: int = 0
    # Of a GPU with unified memory: the part of `usable_bytes` that is RAM. Otherwise None.
    borrowed_bytes: int | None = None
    # False for RAM that is there only for what a leader must keep in it.
    takes_layers: bool = True
    # Of RAM: llama.cpp rearranges most quantised weights for this processor.
    repacks_most_types: bool = False

    @property
    def label(self) -> str:
        return f"{self.host}/{self.name}"


def estimate(member: Member) -> Measurement:
    """From the hardware's facts alone."""
    prefix, total = (
        {"cuda": "CUDA", "rocm": "ROCm"}.get(member.resources.accelerator),
        member.resources.compute.memory_bytes,
    )
    found = [
        Device(f"{prefix}{index}", gpu.name, gpu.memory_bytes or 0, gpu.memory_bytes or 0, GUESSED_GPU_SPEED)
        for index, gpu in enumerate(member.gpus)
    ]
    # What our running models hold would be free for the next.
    free = min(total, member.resources.available_bytes + member.held.get(CPU, 0))
    found.append(Device(CPU, "RAM", total, free, GUESSED_SPEED))
    return Measurement({device.name: device for device in found})


def capacity(member: Member, measured: Measurement) -> dict[str, int]:
    """What all our models together may hold of each pool. GPUs come first."""
    sizes = {name: size for name, (size, _) in _spare(member, measured).items()}
    if gpu := _unified_gpu(member, sizes):
        sizes[CPU] += min(sizes[gpu], _carved_out(member))
        sizes[gpu] = min(sizes[gpu], sizes[CPU])
    return sizes


def pools(member: Member, held: Mapping[str, int]) -> dict[str, int]:
    """What a node takes of each pool, if it holds that much on each device."""
    return {**held, CPU: sum(held.values())} if member.has_unified_memory else dict(held)


def usable(member: Member, measured: Measurement, taken: Mapping[str, int]) -> list[Usable]:
    """GPUs first. `taken` is what other models have of each pool."""
    spare, taken = _spare(member, measured), dict(taken)
    gpu, carved_out = _unified_gpu(member, spare), _carved_out(member)
    if gpu:
        taken[CPU] = max(0, taken.get(CPU, 0) - min(taken.get(gpu, 0), carved_out))
    found = {}
    for name, (size, headroom) in spare.items():
        left = size - taken.get(name, 0)
        speed = measured.devices[name].bytes_per_second
        found[name] = Usable(member.name, name, max(0, left), speed, max(0, headroom + min(0, left)))
    found[CPU] = replace(found[CPU], repacks_most_types=toolkit.repacks_most_types(member.resources.kind))
    if gpu:
        # The GPU reads the RAM faster, so it gets all that it can address.
        ram, own = found[CPU], max(0, carved_out - taken.get(gpu, 0))
        size = min(found[gpu].usable_bytes, ram.usable_bytes + own)
        borrowed = max(0, size - own)
        headroom = min(
            found[gpu].usable_bytes + found[gpu].headroom_bytes, ram.usable_bytes + ram.headroom_bytes + own
        )
        found[gpu] = replace(
            found[gpu], usable_bytes=size, headroom_bytes=headroom - size, borrowed_bytes=borrowed
        )
        # Whoever limits only the GPU does not mean the same memory to be filled by another name.
        limited = gpu.upper() in member.settings.memory and CPU not in member.settings.memory
        found[CPU] = replace(ram, usable_bytes=ram.usable_bytes - borrowed, takes_layers=not limited)
    return list(found.values())


def _spare(member: Member, measured: Measurement) -> dict[str, tuple[int, int]]:
    """For each device by itself, the bytes for weights and cache, and its headroom."""
    limits, found = member.settings.memory, measured.devices
    if unknown := sorted(set(limits) - {name.upper() for name in found}):
        raise Problem(
            f"llm_memory names {unknown[0]}, which is not a device of this host.", suggest(unknown[0], found)
        )

    def spare(device: Device, free: int) -> tuple[int, int]:
        headroom = member.settings.headroom
        if headroom is None:
            headroom = max(LEAST_HEADROOM, int(device.total_bytes * HEADROOM_SHARE))
        if device.name.upper() in limits:
            # The user knows better than the measurement what is free.
            size = min(limits[device.name.upper()], device.total_bytes)
            return size, min(device.total_bytes - size, max(headroom, free - size))
        size = max(0, free - headroom)
        return size, max(0, free - size)

    gpus = [found[name] for name in sorted(found) if name != CPU and not _is_integrated(member, found[name])]
    sizes = {
        gpu.name: spare(gpu, gpu.free_bytes) for gpu in (gpus[:1] if member.has_unified_memory else gpus)
    }
    if gpus and member.has_unified_memory and member.gpus[0].kind == "nvidia":
        # It has only the RAM, and its own idea of what is free leaves out the page cache.
        first = gpus[0]
        size = min(limits.get(first.name.upper(), first.total_bytes), first.total_bytes)
        sizes[first.name] = (size, first.total_bytes - size)
    return {**sizes, CPU: spare(found[CPU], found[CPU].free_bytes - reserved_memory(member.seen.machine))}


def _unified_gpu(member: Member, names: Mapping[str, object]) -> str | None:
    return next((name for name in names if name != CPU), None) if member.has_unified_memory else None


def _carved_out(member: Member) -> int:
    """What an APU's firmware sets aside, outside the RAM."""
    return sum(gpu.dedicated_bytes for gpu in member.gpus)


def _is_integrated(member: Member, device: Device) -> bool:
    """Beside a card, an APU would count the RAM twice. llama.cpp does not say which is which, so sizes do."""
    cards = [gpu.memory_bytes or 0 for gpu in member.gpus if not gpu.unified]
    has_both = 0 < len(cards) < len(member.gpus)
    return has_both and not any(abs(size - device.total_bytes) <= size * 0.05 for size in cards)
