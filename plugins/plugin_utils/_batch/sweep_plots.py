"""For the page: a sweep's best points, and its metric against each parameter."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ...module_utils._host.text import counted
from .._reports import axes
from .._reports.report import Item, Table
from .._reports.scatter import Scatter, Scores

MOST_PLOTS = 12


@dataclass(frozen=True)
class Sweep:
    # Its title says how they are ranked, and its footer explains the plots.
    best: Table
    plots: list[Scatter]


def sweep(job: Item) -> Sweep | None:
    """None for a job that ranks no point yet."""
    ranking = job.get("ranking")
    if not ranking or not ranking["best"]:
        return None
    sample = ranking.get("sample") or {"parameters": [], "points": [], "ranked": 0}
    points = sample["points"]
    values = {
        name: [point["values"][index] for point in points] for index, name in enumerate(sample["parameters"])
    }
    varying = [name for name, own in values.items() if len(set(map(axes.identity, own))) > 1]
    shown = varying[:MOST_PLOTS] if varying else list(values)[:MOST_PLOTS]
    places = {point["point"]: index for index, point in enumerate(points)}
    rows = [
        [
            score,
            *(axes.label(values[name][places[point]]) if point in places else "" for name in shown),
            point,
        ]
        for point, score in ranking["best"].items()
    ]
    scores = Scores([point["score"] for point in points])
    plots = [scores.against(name, values[name]) for name in varying[:MOST_PLOTS]]
    notes = [" ".join(_notes(job, scores, len(points), len(varying)))] if plots else []
    notes.append(f"`meshfleet results {job['name']}` has more. {ranking['first_fault']}".strip())
    title = f"{'highest' if ranking['maximize'] else 'lowest'} {ranking['metric']}"
    return Sweep(Table(title, [ranking["metric"], *shown, "point"], rows, notes), plots)


def _notes(job: Item, scores: Scores, drawn: int, parameters: int) -> Iterator[str]:
    metric = job["ranking"]["metric"]
    scale = " on a log scale" if scores.scale == "log" else ""
    yield f"Each plot shows {metric}{scale}; the best point is green."
    if drawn < job["done"]:
        yield f"They show {drawn:,} of the {job['done']:,} finished points: the best, and an even sample."
    apart = {f"without a finite {metric}": scores.without_number, "far worse than the rest": scores.outliers}
    if kinds := [f"{counted(count, 'point')} {why}" for why, count in apart.items() if count]:
        yield f"The red crosses are {', and '.join(kinds)}."
    if parameters > MOST_PLOTS:
        yield f"These are the first {MOST_PLOTS} of {parameters:,} parameters."
