"""Checking that a subject is gone from the hosts on which it is marked absent."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._survey.contract import Absent
from .._problems import HostProblem
from .._reports.report import Column, Report, tabulate
from . import registry
from .store import Store

COLUMNS: dict[str, Column] = {"HOST": "host", "ROLE": "role", "STATE": "state"}


def marked(store: Store) -> dict[str, list[Absent]]:
    """By host. Only subjects that have validated count."""
    found: dict[str, list[Absent]] = {}
    for subject, entry in registry.SUBJECTS.items():
        units = [f"meshfleet-{subject}*.service", *entry.other_units]
        settings, _ = store.part(subject).get("settings") or ({}, {})
        for host, home in (store.part(subject).get("homes") or {}).items():
            if settings[host].state == "absent":
                found.setdefault(host, []).append(Absent(subject, home, units))
    return found


def report(results: Mapping[str, Mapping[str, Any]]) -> Report:
    """A host that is marked absent may be gone for good, so its silence is no problem, and no proof."""
    items, problems = [], []
    for host, result in results.items():
        for subject, left in result.get("remains", {}).items():
            role = registry.SUBJECTS[subject].role
            items.append({"host": host, "role": role, "state": "still there" if left else "gone"})
            if left:
                cause = f"{role}_state is absent, but the role still has {', '.join(left)}."
                problems.append(HostProblem(host, cause, "Run site.yml, and read its warnings."))
    silent = [host for host, result in results.items() if "error" in result]
    footer = [f"Not checked, for lack of an answer: {', '.join(silent)}."] if silent else []
    return Report("absent", items, problems, tabulate("Marked absent", COLUMNS, items, footer))
