"""Each subject's report as a table with a few lines below it, for the terminal and the page alike."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from .._batch import report as batch_jobs
from .._llm import report as model
from .._problems import HostProblem
from .._roce.status import DROPS
from .._sizes import show_size

Item = Mapping[str, Any]
UNKNOWN = "-"
WIDEST_MATRIX = 8
NAMED_PATHS = 6


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]
    footer: list[str]


def of(report: Item) -> Table:
    title, columns, footer = SUBJECTS[report["subject"]]
    rows = [[str(cell(item) or UNKNOWN) for cell in columns.values()] for item in report["items"]]
    return Table(title, list(columns), rows, footer(report))


def problems(reports: list[Item]) -> list[HostProblem]:
    """Each once: every subject notices a host that is asleep."""
    return list(dict.fromkeys(HostProblem(**problem) for report in reports for problem in report["problems"]))


def aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _path_counts(report: Item) -> list[str]:
    direct = sum(path["kind"] == "direct" for path in report["paths"])
    relayed = [" - ".join(sorted((p["host"], p["peer"]))) for p in report["paths"] if p["kind"] == "relayed"]
    named = f" ({', '.join(relayed[:NAMED_PATHS])}). Opening UDP port 41641 may make them direct" * bool(
        relayed
    )
    return [f"Paths: {direct} direct, {len(relayed)} relayed{named}."] * bool(report["paths"])


def _gibibytes(size: float | None) -> str:
    return "unknown" if size is None else f"{size / 2**30:.1f} GiB"


def _accelerators(item: Item) -> str:
    return "; ".join(
        f"{gpu['name']} ({_gibibytes(gpu['memory_bytes'])}{', shared' if gpu['unified'] else ''})"
        for gpu in item["accelerators"]
    )


def _free_of_total(resource: str, show: Callable[[float], str] = "{:g}".format) -> Callable[[Item], str]:
    def cell(item: Item) -> str:
        if not item["total"]:
            return UNKNOWN
        return f"{show(item['free'][resource]) if item['free'] else '?'} / {show(item['total'][resource])}"

    return cell


def _fleet_totals(report: Item) -> list[str]:
    totals = report["totals"]
    line = f"In all: {totals['cpus']} CPUs, {_gibibytes(totals['memory_bytes'])} of memory"
    if totals["total_memory_bytes"] != totals["memory_bytes"]:
        line += f", {_gibibytes(totals['total_memory_bytes'])} with the GPUs' own"
    return [f"{line}."]


def _how_to_use(report: Item) -> list[str]:
    if "launcher" not in report:
        return []
    launcher = shlex.quote(report["launcher"])
    return [f"Run a script: {launcher} script.py", f"Dashboard:    {report['dashboard_url']}"]


def _each_end(show: Callable[[Item], object], separator: str = " / ") -> Callable[[Item], str]:
    """Both ends of a cable, or the first few ports on a switch."""

    def cell(item: Item) -> str:
        shown = [UNKNOWN if (text := show(end)) is None else str(text) for end in item["ends"]]
        return separator.join(shown if len(shown) <= 4 else [*shown[:3], f"{len(shown) - 3} more"])

    return cell


def _drops(end: Item) -> int | None:
    known = [end[name] for name in DROPS if end[name] is not None]
    return sum(known) if known else None


def _notes(report: Item) -> list[str]:
    return [f"Note: {note}" for note in report["notes"]]


def _matrix(report: Item) -> list[str]:
    """Between each two hosts: the lowest latency, and the bandwidth of their paths added up."""
    paths: dict[frozenset[str], list[Item]] = {}
    for item in report["items"]:
        paths.setdefault(frozenset((item["host"], item["peer"])), []).append(item)

    def cell(one: str, other: str) -> str:
        found = paths.get(frozenset((one, other)), [])
        if not found or any(item["error"] for item in found):
            return "failed" if found else UNKNOWN
        latency, gbps = min(item["latency_us"] for item in found), sum(item["gbps"] for item in found)
        return f"{latency:.1f} us, {gbps:.3g} Gb/s"

    hosts = list(dict.fromkeys(item[key] for item in report["items"] for key in ("host", "peer")))
    rows = [["", *hosts], *([one, *(cell(one, other) for other in hosts)] for one in hosts)]
    return ["", *aligned(rows)] * (0 < len(hosts) <= WIDEST_MATRIX) + _notes(report)


def _field(name: str) -> Callable[[Item], Any]:
    return lambda item: item[name]


def _count(name: str) -> Callable[[Item], Any]:
    return lambda item: item.get(name) and f"{item[name]:,}"


def _size(name: str) -> Callable[[Item], Any]:
    return lambda item: item.get(name) and show_size(item[name])


SUBJECTS: dict[str, tuple[str, dict[str, Callable[[Item], Any]], Callable[[Item], list[str]]]] = {
    "compute": (
        "Hardware",
        {
            "HOST": _field("host"),
            "CPUS": _field("cpus"),
            "MEMORY": lambda item: _gibibytes(item["memory_bytes"]),
            "ACCELERATORS": _accelerators,
        },
        _fleet_totals,
    ),
    "tailscale": (
        "Tailscale",
        {
            "HOST": _field("host"),
            "STATE": _field("state"),
            "ADDRESS": _field("ipv4"),
            "NAME": _field("dns_name"),
            "KEY EXPIRES": lambda item: (item["key_expiry"] or "")[:10],
        },
        _path_counts,
    ),
    "roce": (
        "RoCE cables",
        {
            "ENDS": _each_end(lambda end: f"{end['host']} {end['netdev']}", " - "),
            "STATE": _field("state"),
            "SPEED (Gb/s)": _each_end(lambda end: end["speed_mbps"] and f"{end['speed_mbps'] / 1000:g}"),
            "GID": _each_end(_field("gid_index")),
            "DROPS": _each_end(_drops),
        },
        _notes,
    ),
    "roce_proof": (
        "RoCE at work (bandwidth in both directions together)",
        {
            "FROM": lambda item: f"{item['host']} {item['netdev']}",
            "TO": lambda item: f"{item['peer']} {item['peer_netdev']}",
            "RELAY": _field("relay"),
            "LATENCY": lambda item: (
                "failed" if item["latency_us"] is None else f"{item['latency_us']:.1f} us"
            ),
            "BANDWIDTH": lambda item: "failed" if item["gbps"] is None else f"{item['gbps']:.3g} Gb/s",
            "RELAYED FRAMES": lambda item: " / ".join(str(count or 0) for count in item["relayed_packets"]),
        },
        _matrix,
    ),
    "ray": (
        "Ray (free / total)",
        {
            "HOST": _field("host"),
            "STATE": _field("state"),
            "ADDRESS": _field("address"),
            "CPU": _free_of_total("cpus"),
            "GPU": _free_of_total("gpus"),
            "MEMORY": _free_of_total("memory_bytes", _gibibytes),
        },
        _how_to_use,
    ),
    "batch": (
        "Batch jobs",
        {
            "HOST": _field("host"),
            "JOB": _field("name"),
            "SCHEDULER": _field("scheduler"),
            "STATE": _field("state"),
            **{name.upper(): _count(name) for name in ("nodes", "points", *batch_jobs.COUNTS)},
            "FOLDER": _field("directory"),
        },
        batch_jobs.footer,
    ),
    "llm": (
        "Model",
        {
            "HOST": _field("host"),
            "DEVICE": lambda item: item.get("device"),
            "HOLDS": _field("holds"),
            "WEIGHTS": _size("weight_bytes"),
            "CACHE": _size("cache_bytes"),
            "USABLE": _size("usable_bytes"),
            "A TOKEN": lambda item: "seconds" in item and f"{item['seconds'] * 1000:.1f} ms",
        },
        model.footer,
    ),
    "llm_proof": (
        "Model at work",
        {"HOST": _field("host"), "PLANNED": _size("planned_bytes"), "HELD": _size("held_bytes")},
        model.footer,
    ),
    "ray_proof": (
        "Ray at work",
        {
            "HOST": _field("host"),
            "STATE": _field("state"),
            "TASKS": lambda item: str(item["tasks"]),
            "OBJECT": lambda item: item["object"] and f"from {item['object_from']}: {item['object']}",
            "GPUS": lambda item: "; ".join(item["gpus"]),
        },
        lambda _: [],
    ),
}
