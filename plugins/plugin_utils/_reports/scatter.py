"""A scatter plot of scores against one parameter, in the coordinates that parts.html.j2 draws."""

from __future__ import annotations

import os
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from . import axes

WIDTH, HEIGHT = 280, 170
TOP, BOTTOM, RIGHT = 8, 150, 274
# Around the outermost points, and for the row of those without a place on the axis.
MARGIN, LANE = 9, 16
# Of a label, at most.
CHARACTER_WIDTH = 6.6
# A run that diverged would press all others into one line. In multiples of the better points' own range.
OUTLIER_DISTANCE = 10
Spot = tuple[float, float]


@dataclass(frozen=True)
class Scatter:
    title: str
    scale: str
    left: float
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    best: Spot | None
    others: list[Spot]
    # Those without a score, or far worse than the rest.
    apart: list[Spot]


class Scores:
    """The vertical axis, which all plots of a sweep share. The scores come best first."""

    def __init__(self, scores: Sequence[float | None]) -> None:
        numbers = {
            index: score for index, score in enumerate(scores) if score is not None and axes.is_number(score)
        }
        kept = _without_outliers(numbers)
        self.without_number, self.outliers = len(scores) - len(numbers), len(numbers) - len(kept)
        axis = axes.of_numbers(list(kept.values())) if kept else axes.Axis([], [], "linear", 1)
        top = TOP + MARGIN + (LANE if len(kept) < len(scores) else 0)

        def height(place: float) -> float:
            return round(BOTTOM - MARGIN - place * (BOTTOM - MARGIN - top), 1)

        self.scale = axis.scale
        self._heights = dict(zip(kept, map(height, axis.places)))
        self._ticks = [(height(place), text) for place, text in axis.ticks]

    def against(self, title: str, values: Sequence[object]) -> Scatter:
        axis = axes.of_values(values)
        left = round(8 + CHARACTER_WIDTH * max((len(text) for _, text in self._ticks), default=0), 1)
        # Two or three values would cling to the edges.
        inset = MARGIN + (0 if axis.scale == "categories" else axis.gap * (RIGHT - left) / 5)
        width = RIGHT - left - 2 * inset
        # Many points with one value would hide each other. The golden ratio spreads them evenly.
        spread = min(0.5 * axis.gap * width, 2 * MARGIN - 4) if len(values) > 8 * len(set(axis.places)) else 0
        spots: list[Spot] = []
        for index, place in enumerate(axis.places):
            x = left + inset + place * width + spread * ((0.5 + index * 0.618) % 1 - 0.5)
            spots.append((round(x, 1), self._heights.get(index, TOP + LANE / 2)))
        return Scatter(
            title=title,
            scale=axis.scale,
            left=left,
            x_ticks=_legible(
                [(left + inset + place * width, text) for place, text in axis.ticks], axis, width
            ),
            y_ticks=self._ticks,
            best=spots[0] if 0 in self._heights else None,
            others=[spots[index] for index in self._heights if index],
            apart=[spot for index, spot in enumerate(spots) if index not in self._heights],
        )


def _without_outliers(scores: dict[int, float]) -> dict[int, float]:
    if len(scores) < 8:
        return scores
    values = list(scores.values())
    better = values[: len(values) * 3 // 4]
    if len(set(better)) == 1:
        return scores
    # On the axis that the better points would have, so that a logarithmic one keeps its decades.
    if axes.of_numbers(better).scale == "log" and min(values) > 0:
        ratio = max(better) / min(better)
        return {
            index: one
            for index, one in scores.items()
            if max(one / better[-1], better[-1] / one) ** 0.5 <= ratio
        }
    middle, reach = statistics.median(better), OUTLIER_DISTANCE * (max(better) - min(better))
    return {index: one for index, one in scores.items() if abs(one - middle) <= reach}


def _legible(ticks: list[tuple[float, str]], axis: axes.Axis, width: float) -> list[tuple[float, str]]:
    """No label touches the next, or leaves the picture."""
    longest = max(8, int(axis.gap * width / CHARACTER_WIDTH) - 1) if axis.scale == "categories" else 24
    if len(ticks) > 1 and any(len(text) > longest for _, text in ticks):
        ticks = list(zip((x for x, _ in ticks), _distinctive([text for _, text in ticks])))
    found, taken = [], 0.0
    for x, text in ticks:
        short = text if len(text) <= longest else f"{text[: longest // 2 - 1]}…{text[-(longest // 2) :]}"
        half = CHARACTER_WIDTH * sum(1 if one.isascii() else 1.6 for one in short) / 2
        middle = min(x, WIDTH - half)
        if middle - half >= taken:
            found.append((round(middle, 1), short))
            taken = middle + half + 4
    return found


def _distinctive(texts: list[str]) -> list[str]:
    """Without a long beginning or end that they share, as the names of files do."""
    start = _shared(texts)
    if start > 2:
        texts = [f"…{text[start:]}" for text in texts]
    end = _shared([text[::-1] for text in texts])
    return [f"{text[:-end]}…" for text in texts] if end > 2 else texts


def _shared(texts: list[str]) -> int:
    return len(os.path.commonprefix(texts))  # noqa: RUF071 (by characters, as is meant)
