"""What is well and what is not, from one look at the fleet. Nothing here does any input or output."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from .report import Report

# A disk is well again this many points below the limit, so that one at the limit does not flap.
DISK_MARGIN = 3
# Of a model. One that loads is neither.
UP_PHASES, DOWN_PHASES = ("ready", "unloaded"), ("stopped", "waiting", "restarting", "failed")
EVENTS = {
    "host": ("host_down", "host_up"),
    "cable": ("cable_down", "cable_up"),
    "model": ("model_down", "model_up"),
    "disk": ("disk_full", "disk_ok"),
}


@dataclass(frozen=True)
class Finding:
    kind: str
    # It tells findings of one kind apart, and does not change.
    name: str
    hosts: list[str]
    # None if it is in between, as a model that loads.
    is_bad: bool | None
    message: str
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return f"{self.kind} {self.name}"

    @property
    def event(self) -> str:
        return EVENTS[self.kind][0 if self.is_bad else 1]


def of_host(name: str, *, is_up: bool) -> Finding:
    message = f"{name} is up again." if is_up else f"{name} is down: it does not answer the other hosts."
    return Finding("host", name, [name], not is_up, message)


def of_reports(reports: Mapping[str, Report], disk_percent: int) -> Iterator[Finding]:
    for report in reports.values():
        yield from _disks(report, disk_percent)
        yield from _models(report)
    yield from _cables(reports)


def _disks(report: Report, limit: int) -> Iterator[Finding]:
    for disk in report.disks:
        percent = 100 * (disk.size_bytes - disk.free_bytes) / disk.size_bytes
        is_bad = None if limit - DISK_MARGIN <= percent < limit else percent >= limit
        message = (
            f"{report.host}: the disk at {disk.path} {'is nearly full' if is_bad else 'has room again'}: "
            f"{percent:.0f}% used, {disk.free_bytes / 2**30:.1f} GiB free."
        )
        details = {"path": disk.path, "size_bytes": disk.size_bytes, "free_bytes": disk.free_bytes}
        yield Finding("disk", f"{report.host} {disk.path}", [report.host], is_bad, message, details)


def _models(report: Report) -> Iterator[Finding]:
    """Without the engine's own words, which could hold anything."""
    for name, phase in report.models.items():
        is_bad = phase in DOWN_PHASES if phase in (*DOWN_PHASES, *UP_PHASES) else None
        state = f"is down ({phase}). See: meshfleet models" if is_bad else "is up again."
        message, details = f"{report.host}: the model {name} {state}", {"model": name, "phase": phase}
        if is_bad and report.is_paused:
            is_bad = None
        yield Finding("model", f"{report.host} {name}", [report.host], is_bad, message, details)


def _cables(reports: Mapping[str, Report]) -> Iterator[Finding]:
    """Each once. A cable to a host that does not answer is that host's trouble."""
    ends = [(host, cable) for host, report in sorted(reports.items()) for cable in report.cables]
    by_address = {address: index for index, (_, cable) in enumerate(ends) for address in cable.addresses}
    for index, end in enumerate(ends):
        far = next((by_address[one] for one in end[1].far_addresses if one in by_address), -1)
        if end[1].far_addresses and far <= index:
            continue
        both = [end, ends[far]] if end[1].far_addresses else [end]
        places = [f"{host} port {cable.port}" for host, cable in both]
        name = " and ".join(places if len(both) == 2 else [*places, "the switch"])
        is_bad = not all(cable.has_link for _, cable in both)
        message = f"The cable between {name} is {'down' if is_bad else 'up again'}."
        details = {"ports": [cable.port for _, cable in both]}
        yield Finding("cable", name, [host for host, _ in both], is_bad, message, details)
