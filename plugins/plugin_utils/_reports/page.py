"""Reports as one HTML page that needs no other file, no script and no network."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import jinja2

from .._problems import grouped
from .._sizes import show_size
from .report import Report, all_problems

FOLDER = Path(__file__).parent


def render(reports: Sequence[Report], *, now: datetime) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda path: Path(path).read_text(encoding="utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    rows = itertools.groupby(reports, lambda report: bool(report.picture and report.picture.is_wide))
    return environment.get_template(str(FOLDER / "page.html.j2")).render(
        style=str(FOLDER / "page.css"),
        parts=environment.get_template(str(FOLDER / "parts.html.j2")).module,
        grouped=grouped,
        size=show_size,
        now=now,
        problems=all_problems(reports),
        reserved={host: amounts for report in reports for host, amounts in report.reserved.items()},
        rows=[(is_wide, list(sections)) for is_wide, sections in rows],
    )
