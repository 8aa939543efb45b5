"""Reports as one HTML page that needs no other file, no script and no network."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path

import jinja2

from .._batch.report import COUNTS
from . import drawing, tables

TEMPLATE = Path(__file__).with_name("page.html.j2")


def render(reports: list[tables.Item], *, now: datetime) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(TEMPLATE.read_text(encoding="utf-8")).render(
        now=now,
        problems=tables.problems(reports),
        sections=[(report, tables.of(report)) for report in reports],
        draw_fabric=drawing.fabric,
        counts=COUNTS,
    )
