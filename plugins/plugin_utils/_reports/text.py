"""Reports as text for a terminal."""

from __future__ import annotations

from . import tables


def render(reports: list[tables.Item]) -> str:
    sections = [["Problems", *map(str, found)]] if (found := tables.problems(reports)) else []
    for table in map(tables.of, reports):
        sections.append([table.title, *tables.aligned([table.columns, *table.rows]), *table.footer])
    return "\n\n".join("\n".join(lines) for lines in sections)
