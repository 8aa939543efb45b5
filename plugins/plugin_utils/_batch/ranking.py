"""The best points of each job, for the end of a run's report."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...module_utils._batch.folder import TABLE
from .._reports.report import Item


def lines(items: Iterable[Item]) -> Iterator[str]:
    for job in (job for job in items if job.get("ranking")):
        ranking = job["ranking"]
        table = f"{job['fetch_to']}/{TABLE}" if job["fetch_to"] else f"{job['host']}:{ranking['path']}"
        order = "highest" if ranking["maximize"] else "lowest"
        # A status may have many jobs, and does not bring their tables up to date.
        if ranking.get("sample"):
            for point, value in list(ranking["best"].items())[:1]:
                more = f"`meshfleet results {job['name']}` has more."
                yield f"Best of {job['name']}, by {order} {ranking['metric']}: {value} at {point}. {more}"
        elif best := ranking["best"]:
            yield f"Best of {job['name']}, by {order} {ranking['metric']} (all in {table}):"
            width = max(map(len, best.values()))
            yield from (f"  {value:<{width}}  {point}" for point, value in best.items())
        else:
            yield f"The results of {job['name']} are in {table}."
        if count := ranking["faults"]:
            yield f"{count:,} of the finished points of {job['name']} came last. {ranking['first_fault']}"
