"""Counting a host's CPUs, memory and GPUs."""

from __future__ import annotations

from .._host.host import Host
from . import amd, limits, nvidia
from .contract import Compute


def gather(host: Host, *, timeout: float) -> Compute:
    memory = limits.memory(host)
    accelerators, nvidia_smi, problems = nvidia.discover(host, host_memory=memory, timeout=timeout)
    accelerators += amd.discover(host, host_memory=memory)
    return Compute(limits.cpus(host), memory, accelerators, nvidia_smi, problems)
