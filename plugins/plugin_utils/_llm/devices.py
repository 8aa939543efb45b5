"""A host's devices that can hold layers, with the memory that each can spare."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._host.problem import Problem
from ...module_utils._llm.node import CPU
from ...module_utils._llm.stored_plan import Device, Measurement
from .._fields import suggest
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
    usable_bytes: int
    bytes_per_second: float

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
    # What our running model holds would be free for the next.
    free = min(total, member.resources.available_bytes + member.held.get(CPU, 0))
    found.append(Device(CPU, "RAM", total, free, GUESSED_SPEED))
    return Measurement({device.name: device for device in found})


def usable(member: Member, measured: Measurement, *, reserved: int) -> list[Usable]:
    """GPUs first. `reserved` comes out of the RAM, and may leave it below zero."""
    limits, found = member.settings.memory, measured.devices
    if unknown := sorted(set(limits) - {name.upper() for name in found}):
        raise Problem(
            f"llm_memory names {unknown[0]}, which is not a device of this host.", suggest(unknown[0], found)
        )

    def spare(device: Device, promised: int = 0) -> int:
        headroom = member.settings.headroom
        if headroom is None:
            headroom = max(LEAST_HEADROOM, int(device.total_bytes * HEADROOM_SHARE))
        amount = limits.get(device.name.upper(), device.free_bytes - promised - headroom)
        return max(0, min(amount, device.total_bytes))

    ram = spare(found[CPU], reserved_memory(member.seen.machine)) - reserved
    gpus = [found[name] for name in sorted(found) if name != CPU]
    if gpus and member.has_unified_memory:
        # One pool, which the GPU reads faster. Its own idea of what is free leaves out the page cache.
        first, carved_out = gpus[0], sum(gpu.dedicated_bytes for gpu in member.gpus)
        pool = min(ram + carved_out, limits.get(first.name.upper(), first.total_bytes), first.total_bytes)
        sizes = {first.name: max(0, pool), CPU: min(0, ram)}
    else:
        sizes = {**{gpu.name: spare(gpu) for gpu in gpus if not _is_integrated(member, gpu)}, CPU: ram}
    return [Usable(member.name, name, size, found[name].bytes_per_second) for name, size in sizes.items()]


def _is_integrated(member: Member, device: Device) -> bool:
    """Beside a card, an APU would count the RAM twice. llama.cpp does not say which is which, so sizes do."""
    cards = [gpu.memory_bytes or 0 for gpu in member.gpus if not gpu.unified]
    has_both = 0 < len(cards) < len(member.gpus)
    return has_both and not any(abs(size - device.total_bytes) <= size * 0.05 for size in cards)
