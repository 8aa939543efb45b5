"""A host's devices that can hold layers, with the memory that each can spare."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ...module_utils._host.problem import Problem
from ...module_utils._llm.measure import CPU
from ...module_utils._llm.toolkit import KINDS
from .._fields import suggest
from .member import Member, Values

# For llama.cpp's working buffers and whatever else starts on the host: a share, and at least this much.
HEADROOM_SHARE, LEAST_HEADROOM = 0.08, 1 << 30
# Until there is a build to measure with.
GUESSED_SPEED, GUESSED_GPU_SPEED = 2e10, 2e11


@dataclass(frozen=True)
class Device:
    host: str
    name: str
    usable_bytes: int
    bytes_per_second: float

    @property
    def label(self) -> str:
        return f"{self.host}/{self.name}"


def guess(member: Member) -> dict[str, Any]:
    """Measurements from the hardware's facts alone."""
    compute, accelerator = member.seen["compute"], member.seen["accelerator"]
    prefix = {"cuda": "CUDA", "rocm": "ROCm"}.get(accelerator)
    sizes = [
        gpu["memory_bytes"] or 0 for gpu in compute["accelerators"] if gpu["kind"] == KINDS.get(accelerator)
    ]
    found = {f"{prefix}{index}": (size, size, GUESSED_GPU_SPEED) for index, size in enumerate(sizes)}
    # What our running model holds would be free for the next.
    free = min(compute["memory_bytes"], member.seen["available_bytes"] + held(member).get(CPU, 0))
    found[CPU] = (compute["memory_bytes"], free, GUESSED_SPEED)
    keys = ("total_bytes", "free_bytes", "bytes_per_second")
    return {"devices": {name: dict(zip(keys, figures)) for name, figures in found.items()}}


def held(member: Member) -> dict[str, int]:
    """What the running model takes of each device. In unified memory, the GPU's part is the RAM's too."""
    taken = dict(member.seen["node"].get("held", {})) if member.seen["active"] else {}
    if taken and _is_unified(member):
        taken[CPU] = sum(taken.values())
    return taken


def usable(member: Member, measured: Values, *, reserved: int) -> list[Device]:
    """GPUs first. `reserved` comes out of the RAM, and may leave it below zero."""
    budgets, found = member.settings["memory"], measured["devices"]
    if unknown := sorted(set(budgets) - {name.upper() for name in found}):
        raise Problem(
            f"llm_memory names {unknown[0]}, which is not a device of this host.", suggest(unknown[0], found)
        )

    def spare(name: str, promised: int = 0) -> int:
        headroom = member.settings["headroom"]
        if headroom is None:
            headroom = max(LEAST_HEADROOM, int(found[name]["total_bytes"] * HEADROOM_SHARE))
        amount = budgets.get(name.upper(), found[name]["free_bytes"] - promised - headroom)
        return int(max(0, min(amount, found[name]["total_bytes"])))

    ram = spare(CPU, member.seen["ray_store_bytes"]) - reserved
    gpus = sorted(name for name in found if name != CPU)
    if gpus and _is_unified(member):
        # One pool, which the GPU reads faster. Its own idea of what is free leaves out the page cache.
        carved_out = sum(gpu["dedicated_bytes"] for gpu in _own_gpus(member))
        pool = min(
            ram + carved_out,
            budgets.get(gpus[0].upper(), found[gpus[0]]["total_bytes"]),
            found[gpus[0]]["total_bytes"],
        )
        sizes = {gpus[0]: max(0, pool), CPU: min(0, ram)}
    else:
        sizes = {**{name: spare(name) for name in gpus if not _is_integrated(member, found[name])}, CPU: ram}
    return [Device(member.name, name, size, found[name]["bytes_per_second"]) for name, size in sizes.items()]


def _own_gpus(member: Member) -> list[Values]:
    return [
        gpu
        for gpu in member.seen["compute"]["accelerators"]
        if gpu["kind"] == KINDS.get(member.seen["accelerator"])
    ]


def _is_unified(member: Member) -> bool:
    return bool(_own_gpus(member)) and all(gpu["unified"] for gpu in _own_gpus(member))


def _is_integrated(member: Member, device: Values) -> bool:
    """Beside a card, an APU would count the RAM twice. llama.cpp does not say which is which, so sizes do."""
    cards = [gpu["memory_bytes"] or 0 for gpu in _own_gpus(member) if not gpu["unified"]]
    has_both = 0 < len(cards) < len(_own_gpus(member))
    return has_both and not any(abs(size - device["total_bytes"]) <= size * 0.05 for size in cards)
