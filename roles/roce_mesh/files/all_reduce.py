"""One rank of an all-reduce: all_reduce.py BACKEND TIMEOUT, with torch's RANK, WORLD_SIZE and MASTER_*."""

import datetime
import sys
import time

import torch
from torch import distributed

# 64 MiB: enough to fill the links, and little beside a loaded model.
ELEMENTS, ROUNDS = 1 << 24, 10


def measure(backend: str, timeout: int) -> float:
    """The bus bandwidth in Gb/s."""
    # No device_id: with one, NCCL connects at once, and not only the ranks that need each other.
    distributed.init_process_group(backend, timeout=datetime.timedelta(seconds=timeout))
    rank, size = distributed.get_rank(), distributed.get_world_size()
    device = "cuda" if backend == "nccl" else "cpu"
    values = torch.full((ELEMENTS,), rank + 1, dtype=torch.float32, device=device)
    distributed.all_reduce(values)
    if not bool((values == size * (size + 1) // 2).all()):
        raise ValueError("the sum is wrong")
    values.zero_()
    began = time.perf_counter()
    for _ in range(ROUNDS):
        distributed.all_reduce(values)
    # Reading a value waits for the GPU.
    values[0].item()
    seconds = (time.perf_counter() - began) / ROUNDS
    distributed.destroy_process_group()
    return ELEMENTS * 32 / seconds * 2 * (size - 1) / size / 1e9


if __name__ == "__main__":
    try:
        print(f"bus bandwidth: {measure(sys.argv[1], int(sys.argv[2])):.4f} Gb/s", flush=True)
    except Exception as error:
        sys.exit(f"all-reduce failed: {' '.join(str(error).split())}")
