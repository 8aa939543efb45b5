"""Reports as text for a terminal."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._host.text import aligned
from .report import Report, all_problems


def render(reports: Sequence[Report]) -> str:
    sections = [["Problems", *map(str, found)]] if (found := all_problems(reports)) else []
    for table in (report.table for report in reports):
        sections.append([table.title, *aligned([table.columns, *table.rows]), *table.footer])
    return "\n\n".join("\n".join(lines) for lines in sections)
