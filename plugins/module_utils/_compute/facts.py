"""What a host can compute with."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from .._host.host import Host
from . import amd, limits, nvidia


def gather(host: Host, *, timeout: float) -> dict[str, Any]:
    memory = limits.memory(host)
    accelerators, nvidia_smi, problems = nvidia.discover(host, host_memory=memory, timeout=timeout)
    accelerators += amd.discover(host, host_memory=memory)
    return {
        "cpus": limits.cpus(host),
        "memory_bytes": memory,
        "total_memory_bytes": memory + sum(accelerator.dedicated_bytes for accelerator in accelerators),
        "accelerators": [asdict(accelerator) for accelerator in accelerators],
        "tools": {"nvidia_smi": nvidia_smi},
        "problems": [problem.as_dict() for problem in problems],
    }
