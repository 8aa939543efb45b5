"""CPUs and memory, within the cgroup limits of this process."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from .._host.host import Host, read_text


def cpus(host: Host) -> int:
    """Whole CPUs; a quota of 2.5 gives 2."""
    limits = [len(os.sched_getaffinity(0))]
    for folder in _cgroup_folders(host, "cpu"):
        quota = read_text(folder / "cpu.max").split() or [
            read_text(folder / "cpu.cfs_quota_us"),
            read_text(folder / "cpu.cfs_period_us"),
        ]
        if all(part.isdigit() for part in quota):
            limits.append(int(quota[0]) // int(quota[1]))
    return max(1, min(limits))


def physical_memory(host: Host) -> int:
    return int(re.findall(r"MemTotal:\s*(\d+) kB", host.read("/proc/meminfo"))[0]) * 1024


def memory(host: Host) -> int:
    limits = (
        read_text(folder / name)
        for folder in _cgroup_folders(host, "memory")
        for name in ("memory.max", "memory.limit_in_bytes")
    )
    return min([physical_memory(host), *(int(limit) for limit in limits if limit.isdigit())])


def _cgroup_folders(host: Host, controller: str) -> Iterator[Path]:
    """Our cgroup and its ancestors, under either version: a limit on any of them binds us."""
    for line in host.read("/proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            for group in (PurePosixPath(path), *PurePosixPath(path).parents):
                yield host.path(f"/sys/fs/cgroup/{controller if controllers else ''}{group}")
