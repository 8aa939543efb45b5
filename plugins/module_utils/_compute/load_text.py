"""A host's load in words, for the reports and the command. Each function takes a `Load` as plain data."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def summary(load: Mapping[str, Any]) -> str:
    parts = [
        f"CPU {load['cpu_percent']:.0f}%",
        f"memory {load['memory_used_bytes'] / load['memory_bytes']:.0%}",
    ]
    parts += [f"GPU {gpu['percent']:.0f}%" for gpu in load["gpus"] if gpu["percent"] is not None]
    if disk := fullest_disk(load):
        parts.append(f"disk {used_share(disk):.0%}")
    if load["hottest"]:
        parts.append(f"{load['hottest']['celsius']:.0f} C")
    return ", ".join(parts)


def fullest_disk(load: Mapping[str, Any]) -> Mapping[str, Any] | None:
    return max(load["disks"], key=used_share, default=None)


def used_share(disk: Mapping[str, Any]) -> float:
    return float(1 - disk["free_bytes"] / disk["size_bytes"])
