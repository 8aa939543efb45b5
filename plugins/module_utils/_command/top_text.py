"""The two tables of `meshfleet top`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from .._compute import load_text
from .._host.text import table

Item = Mapping[str, Any]
HOST_COLUMNS = ["HOST", "STATE", "CPU", "MEMORY", "GPU", "HOTTEST", "FULLEST DISK"]
RESERVED_COLUMNS = ["HOST", "RESERVED BY", "KIND", "CPUS", "GPUS", "MEMORY"]


def show(data: Item) -> Iterator[str]:
    hosts = data["hosts"]
    yield from table(HOST_COLUMNS, (row for host in hosts for row in _host_rows(host)))
    reserved = [_reserved_row(host, one) for host in hosts for one in host["reserved"]]
    yield ""
    yield from table(RESERVED_COLUMNS, reserved) if reserved else ["Nothing is reserved."]
    notes = list(data["notes"])
    if any(host["measured_by"] == "ray" for host in hosts):
        notes.append("Other hosts are as Ray sees them. On your controller, this asks each host itself.")
    if notes:
        yield from ["", *notes]


def _host_rows(host: Item) -> Iterator[list[object]]:
    load = host["load"]
    if not load:
        yield [host["host"], host["state"], *[None] * 5]
        return
    gpus, disk = [_gpu(gpu) for gpu in load["gpus"]] or [""], load_text.fullest_disk(load)
    yield [
        host["host"],
        host["state"],
        f"{load['cpu_percent']:.0f}% of {load['cpus']}",
        _part(load["memory_used_bytes"], load["memory_bytes"]),
        gpus[0],
        load["hottest"] and f"{load['hottest']['celsius']:.0f} C",
        disk and f"{load_text.used_share(disk):.0%} of {disk['path']}",
    ]
    # A space, since an empty cell would read as unknown.
    yield from ([*" " * 4, gpu, *" " * 2] for gpu in gpus[1:])


def _gpu(gpu: Item) -> str:
    use = "?" if gpu["percent"] is None else f"{gpu['percent']:.0f}%"
    if gpu["memory_used_bytes"] is None or not gpu["memory_bytes"]:
        return use
    return (
        f"{use}, {_part(gpu['memory_used_bytes'], gpu['memory_bytes'])}{' shared' if gpu['unified'] else ''}"
    )


def _reserved_row(host: Item, one: Item) -> list[object]:
    memory = [f"{one['memory_bytes'] / 2**30:.1f} GiB"] if one["memory_bytes"] else []
    if one.get("gpu_memory_bytes"):
        memory.append(f"{one['gpu_memory_bytes'] / 2**30:.1f} GiB of GPU")
    amounts = (f"{one[key]:g}" if one[key] else None for key in ("cpus", "gpus"))
    return [host["host"], one["name"], one["kind"], *amounts, ", ".join(memory)]


def _part(used: float, size: float) -> str:
    return f"{used / 2**30:.1f}/{size / 2**30:.1f} GiB"
