"""Reports as one HTML page that needs no other file, no script and no network."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import jinja2

from .report import Report, all_problems

TEMPLATE = Path(__file__).with_name("page.html.j2")


def render(reports: Sequence[Report], *, now: datetime) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda path: Path(path).read_text(encoding="utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template(str(TEMPLATE))
    return page.render(now=now, problems=all_problems(reports), sections=reports)
