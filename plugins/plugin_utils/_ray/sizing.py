"""What a node offers, from its hardware and the user's overrides."""

from __future__ import annotations

import math
from dataclasses import replace

from ...module_utils._compute.contract import Compute
from ...module_utils._host.problem import Problem
from ...module_utils._ray.node import Gpus, Node
from .settings import Settings

MIB = 1 << 20
# Ray refuses less of either.
LEAST_STORE, LEAST_MEMORY = 80 * MIB, 128 * MIB
# Left for the system and for Ray's own processes.
HEAD_RESERVE, WORKER_RESERVE = 1536 * MIB, 768 * MIB
# MemTotal shifts a little with each kernel, which should not restart a node.
STEP = 256 * MIB


def gpus(settings: Settings, compute: Compute, previous: Node | None) -> Gpus:
    found = compute.accelerators
    # Ray has one GPU resource, so a node offers one kind: discrete before integrated, then NVIDIA before AMD.
    best = min(((gpu.unified, gpu.kind != "nvidia", gpu.kind) for gpu in found), default=None)
    unified, _, kind = best or (False, False, "none")
    of_kind = [gpu for gpu in found if gpu.kind == kind]
    indices = [index for index, gpu in enumerate(of_kind) if gpu.unified == unified]
    are_first = indices == list(range(len(indices)))
    offer = Gpus(len(indices), kind, unified, [] if are_first else indices)
    if kind in settings.chosen_gpus:
        offer = Gpus(min(settings.chosen_gpus[kind], len(of_kind)), kind, unified)
    if previous and compute.nvidia_smi in ("timeout", "failed"):
        # A passing fault of the tool is no reason to restart a node without its GPUs.
        offer = previous.gpus
    if settings.num_gpus is None:
        return offer
    most = settings.chosen_gpus.get(offer.kind)
    if most is not None and settings.num_gpus > most:
        raise Problem(
            f"ray_num_gpus is {settings.num_gpus}, but ray_environment chooses {most}.",
            "Leave ray_num_gpus out, or choose more GPUs.",
        )
    # A count beyond the discrete GPUs takes in the integrated one.
    return replace(
        offer, count=settings.num_gpus, indices=offer.indices if settings.num_gpus <= offer.count else []
    )


def memory(
    settings: Settings, *, host_bytes: int, claimed_bytes: int, shm_bytes: int, is_head: bool, unified: bool
) -> tuple[int, int]:
    """Bytes for tasks, and for the object store.

    What other subjects have claimed comes off the tasks' default alone. Those plan around the store.
    """
    total, store = host_bytes // STEP * STEP, settings.object_store_memory
    if store is None:
        # Where the GPU draws on the same memory, leave more of it to tasks.
        share = total // 10 if unified else total * 3 // 10
        left = total - (settings.memory or 0)
        store = max(LEAST_STORE, min(share, left, shm_bytes // STEP * STEP * 8 // 10) // MIB * MIB)
    elif not LEAST_STORE <= store <= shm_bytes:
        raise Problem(
            f"ray_object_store_memory is {store} bytes.",
            f"Give from {LEAST_STORE // MIB}MiB to the size of /dev/shm, {shm_bytes // MIB}MiB.",
        )
    tasks = settings.memory
    if tasks is None:
        taken = math.ceil(claimed_bytes / STEP) * STEP + (HEAD_RESERVE if is_head else WORKER_RESERVE)
        tasks = max(LEAST_MEMORY, total - store - taken)
    if tasks < LEAST_MEMORY or tasks + store > host_bytes:
        raise Problem(
            f"{tasks // MIB} MiB for tasks and {store // MIB} MiB for objects do not suit a host with "
            f"{host_bytes // MIB} MiB.",
            f"Keep ray_memory at {LEAST_MEMORY // MIB}MiB or more, and its sum with ray_object_store_memory "
            "within the host's.",
        )
    return tasks, store
