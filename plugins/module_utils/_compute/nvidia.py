"""NVIDIA GPUs, through nvidia-smi."""

from __future__ import annotations

import re

from .._host.host import NOT_FOUND, TIMED_OUT, Host
from .._host.problem import Problem
from .contract import Accelerator, GpuLoad
from .pci import pci_gpus

VENDOR = "0x10de"
QUERY = ["nvidia-smi", "--query-gpu=name,memory.total", "--format=csv,noheader,nounits"]
LOAD_FIELDS = ("name", "memory.total", "memory.used", "utilization.gpu", "temperature.gpu")
LOAD_QUERY = ["nvidia-smi", f"--query-gpu={','.join(LOAD_FIELDS)}", "--format=csv,noheader,nounits"]
# These chips share the host's memory, and report none of their own.
UNIFIED = re.compile(r"\b(GB10|Orin|Thor|Tegra|nvgpu)\b", re.IGNORECASE)


def discover(host: Host, *, host_memory: int, timeout: float) -> tuple[list[Accelerator], str, list[Problem]]:
    """The GPUs, how nvidia-smi fared (ok, missing, timeout or failed), and what is wrong."""
    done = host.run(QUERY, timeout=timeout)
    if done.ok:
        rows = [line.rsplit(",", 1) for line in done.stdout.splitlines() if "," in line]
        return [_describe(name.strip(), size.strip(), host_memory) for name, size in rows], "ok", []
    if done.status == NOT_FOUND:
        problem = Problem(
            "There is an NVIDIA GPU, but no nvidia-smi, so the GPU is not counted.",
            "Install NVIDIA's driver and its utilities.",
        )
        return [], "missing", [problem] if pci_gpus(host, VENDOR) else []
    problem = Problem(
        f"NVIDIA GPUs could not be read: {done.complaint}",
        "Run nvidia-smi on the host. After a driver upgrade or a GPU fault, reboot.",
    )
    return [], "timeout" if done.status == TIMED_OUT else "failed", [problem]


def load(host: Host, *, host_memory: int, host_used: int, timeout: float) -> list[GpuLoad]:
    """Nothing if nvidia-smi fails, which `discover` explains."""
    done, found = host.run(LOAD_QUERY, timeout=timeout), []
    rows = [line.rsplit(",", len(LOAD_FIELDS) - 1) for line in done.stdout.splitlines()] if done.ok else []
    for row in (row for row in rows if len(row) == len(LOAD_FIELDS)):
        name, size, *others = map(str.strip, row)
        gpu = _describe(name, size, host_memory)
        # What a GPU cannot tell reads [N/A] or [Not Supported].
        used, percent, celsius = (int(value) if value.isdigit() else None for value in others)
        used_bytes = host_used if gpu.unified else used and used << 20
        found.append(GpuLoad(gpu.kind, gpu.name, percent, gpu.memory_bytes, used_bytes, gpu.unified, celsius))
    return found


def _describe(name: str, mebibytes: str, host_memory: int) -> Accelerator:
    if UNIFIED.search(name):
        return Accelerator("nvidia", name, host_memory, unified=True, dedicated_bytes=0)
    size = int(mebibytes) << 20 if mebibytes.isdigit() else None
    return Accelerator("nvidia", name, size, unified=False, dedicated_bytes=size or 0)
