"""Reports as text for a terminal."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Mapping
from typing import Any

from .._problems import HostProblem

Item = Mapping[str, Any]
UNKNOWN = "-"


def render(reports: list[Item]) -> str:
    sections = []
    for report in reports:
        title, columns, footer = SUBJECTS[report["subject"]]
        rows = [[str(cell(item) or UNKNOWN) for cell in columns.values()] for item in report["items"]]
        sections.append("\n".join([title, *_table([list(columns), *rows]), *footer(report)]))
    if found := problems(reports):
        sections.append("\n".join(["Problems", *map(str, found)]))
    return "\n\n".join(sections)


def problems(reports: list[Item]) -> list[HostProblem]:
    return [HostProblem(**problem) for report in reports for problem in report["problems"]]


def _table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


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
    return [
        f"In all: {totals['cpus']} CPUs, {_gibibytes(totals['memory_bytes'])} of memory, "
        f"{_gibibytes(totals['total_memory_bytes'])} with the GPUs' own."
    ]


def _how_to_use(report: Item) -> list[str]:
    if "launcher" not in report:
        return []
    launcher = shlex.quote(report["launcher"])
    return [f"Run a script: {launcher} script.py", f"Dashboard:    {report['dashboard_url']}"]


def _field(name: str) -> Callable[[Item], Any]:
    return lambda item: item[name]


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
        lambda _: [],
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
