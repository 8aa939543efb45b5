"""The report on every host's CPUs, memory and GPUs, and on their load."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...module_utils._compute import load_text
from .._problems import HostProblem
from .._reports.report import Column, Item, Picture, Report, no_answer, tabulate
from .._sizes import gibibytes

PICTURE = Picture(
    Path(__file__).with_name("picture.html.j2"), {"fullest_disk": load_text.fullest_disk}, is_wide=True
)


def report(results: Mapping[str, Mapping[str, Any]]) -> Report:
    """`results` are each host's, of the module compute_facts."""
    items, problems = [], []
    for host, result in results.items():
        if facts := result.get("ansible_facts", {}).get("compute"):
            items.append({"host": host, **{key: value for key, value in facts.items() if key != "problems"}})
            problems += [HostProblem(host, **problem) for problem in facts["problems"]]
        else:
            problems.append(no_answer(host, str(result.get("msg"))))
    totals = {key: sum(item[key] for item in items) for key in ("cpus", "memory_bytes", "total_memory_bytes")}
    footer = f"In all: {totals['cpus']} CPUs, {gibibytes(totals['memory_bytes'])} of memory"
    if totals["total_memory_bytes"] != totals["memory_bytes"]:
        footer += f", {gibibytes(totals['total_memory_bytes'])} with the GPUs' own"
    columns: dict[str, Column] = {
        "HOST": "host",
        "CPUS": "cpus",
        "MEMORY": lambda item: gibibytes(item["memory_bytes"]),
        "ACCELERATORS": _accelerators,
    }
    has_load = any("load" in item for item in items)
    if has_load:
        columns["IN USE"] = lambda item: load_text.summary(item["load"])
    table = tabulate("Hardware", columns, items, [f"{footer}."])
    return Report("compute", items, problems, table, {"totals": totals}, PICTURE if has_load else None)


def _accelerators(item: Item) -> str:
    return "; ".join(
        f"{gpu['name']} ({gibibytes(gpu['memory_bytes'])}{', shared' if gpu['unified'] else ''})"
        for gpu in item["accelerators"]
    )
