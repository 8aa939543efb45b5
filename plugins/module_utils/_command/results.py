"""`meshfleet results`: the table of results.csv, as it is now."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Mapping
from typing import Any

from .._batch.point_folder import DONE
from .._batch.result_file import plain
from .._batch.table import Table
from .._host.problem import Problem
from .._host.text import counted, table
from . import finding

EXAMPLES = """
meshfleet results train                 The best points so far
meshfleet results train --all           Every point that is done, with every value
meshfleet results train --all --json    The same for a program
"""
SHOWN_ROWS = 20
# Of the values in the text. A program may record thousands, or a long list as one.
SHOWN_VALUES, SHOWN_CHARACTERS = 8, 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    finding.add_job(parser)
    parser.add_argument("--all", action="store_true", help=f"all that are done, not the best {SHOWN_ROWS}")


def collect(arguments: argparse.Namespace) -> dict[str, Any]:
    folder = finding.find_job(arguments.job)
    job = folder.staged_job()
    if not job.results:
        raise Problem(
            f"Job {job.name} has no `results`, so there is nothing to rank.",
            "Add `results: {file: metrics.json, minimize: loss}` to it, and run batch.yml.",
        )
    found = Table(folder, job)
    ranking, done = found.ranking(""), [row for row in found.rows if row.state == DONE]
    rows = [
        {
            "point": row.point,
            "rank": None if row.score is None else rank,
            "parameters": {name: plain(cell) for name, cell in row.parameters.items()},
            "values": {name: plain(row.values[name]) for name in found.values if name in row.values},
            "fault": row.fault or None,
        }
        for rank, row in enumerate(done if arguments.all else done[:SHOWN_ROWS], 1)
    ]
    return {
        "name": job.name,
        "directory": str(folder.path),
        "metric": ranking.metric or None,
        "maximize": ranking.maximize,
        "points": job.size,
        "done": len(done),
        "faults": ranking.faults,
        "first_fault": ranking.first_fault or None,
        "all": arguments.all,
        "rows": rows,
    }


def show(data: Mapping[str, Any]) -> Iterator[str]:
    rows, metric = data["rows"], data["metric"]
    order = f", by {'highest' if data['maximize'] else 'lowest'} {metric}" if metric and rows else ""
    yield f"{data['name']}: {data['done']:,} of {counted(data['points'], 'point')} done{order}"
    if not rows:
        return
    names = list(dict.fromkeys(name for row in rows for name in row["values"]))
    shown = names if data["all"] else names[:SHOWN_VALUES]
    cells = (
        [row["rank"], row["point"], *(_text(row["values"].get(name), whole=data["all"]) for name in shown)]
        for row in rows
    )
    yield from table(["RANK", "POINT", *shown], cells)
    more = {"point": data["done"] - len(rows), "value": len(names) - len(shown)}
    if omitted := " and ".join(counted(count, f"more {thing}") for thing, count in more.items() if count):
        yield f"--all shows {omitted}."
    if data["faults"]:
        yield f"{counted(data['faults'], 'finished point')} came last. {data['first_fault']}"


def merge(by_host: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """A job is on one host."""
    host, data = next(iter(by_host.items()))
    return {**data, "host": host}


def _text(value: object, *, whole: bool) -> str | None:
    if value is None:
        return None
    if whole or isinstance(value, int):
        return str(value)
    text = f"{value:.6g}" if isinstance(value, float) else str(value)
    return text if len(text) <= SHOWN_CHARACTERS else f"{text[: SHOWN_CHARACTERS - 3]}..."
