"""The axes of a plot: where each value lies between 0 and 1, and which values are labelled."""

from __future__ import annotations

import itertools
import json
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

# Beyond this, the difference of two values may not be a float.
LARGEST = 1e300
# A logarithmic axis spans at least this ratio.
LEAST_RATIO = 16
# Up to this many values are labelled themselves.
FEW = 6


@dataclass(frozen=True)
class Axis:
    # One for each value.
    places: list[float]
    ticks: list[tuple[float, str]]
    # linear, log or categories.
    scale: str
    # The least room between two different values.
    gap: float


def is_number(value: object) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool) and abs(value) < LARGEST


def label(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def identity(value: object) -> str:
    """As `label`, but no two values share one."""
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def of_values(values: Sequence[object]) -> Axis:
    numbers = [float(value) for value in values if isinstance(value, (int, float)) and is_number(value)]
    if len(numbers) < len(values):
        return _of_categories(values)
    return of_numbers(numbers, labels_values=len(set(numbers)) <= FEW)


def of_numbers(numbers: Sequence[float], *, labels_values: bool = False) -> Axis:
    distinct = sorted(set(numbers))
    low, high = distinct[0], distinct[-1]
    if low == high:
        return Axis([0.5] * len(numbers), [(0.5, _labels([low])[0])], "linear", 1)
    is_log = _calls_for_log(distinct)

    def place(value: float) -> float:
        if is_log:
            return (math.log(value) - math.log(low)) / (math.log(high) - math.log(low))
        return (value - low) / (high - low)

    marked = distinct if labels_values else _powers(low, high) if is_log else _round_numbers(low, high)
    ticks = [(place(value), text) for value, text in zip(marked, _labels(marked))]
    gap = min(place(after) - place(before) for before, after in itertools.pairwise(distinct))
    return Axis([place(value) for value in numbers], ticks, "log" if is_log else "linear", gap)


def _of_categories(values: Sequence[object]) -> Axis:
    keys = [identity(value) for value in values]
    distinct = dict(zip(keys, values))
    in_order = sorted(
        distinct, key=lambda key: (0, distinct[key], "") if is_number(distinct[key]) else (1, 0, key)
    )
    places = {key: (index + 0.5) / len(distinct) for index, key in enumerate(in_order)}
    ticks = [(place, label(distinct[key])) for key, place in places.items()]
    return Axis([places[key] for key in keys], ticks, "categories", 1 / len(distinct))


def _calls_for_log(distinct: list[float]) -> bool:
    """If the middle value then lies nearer the middle. So 1, 2, 4 to 32 does, and 1, 2, 3 to 100 does not."""
    low, high = distinct[0], distinct[-1]
    if low <= 0 or high < LEAST_RATIO * low:
        return False
    middle, logs = statistics.median(distinct), [math.log(value) for value in distinct]
    on_log = (statistics.median(logs) - logs[0]) / (logs[-1] - logs[0])
    return abs(on_log - 0.5) + 0.01 < abs((middle - low) / (high - low) - 0.5)


def _powers(low: float, high: float) -> list[float]:
    exponents = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
    for factors in ((1,), (1, 3), (1, 2, 5)):
        candidates = (float(f"{factor}e{exponent}") for exponent in exponents for factor in factors)
        found = [value for value in candidates if low <= value <= high]
        if len(found) >= 3:
            break
    return found[:: math.ceil(len(found) / 5)]


def _round_numbers(low: float, high: float) -> list[float]:
    least = (high - low) / 5
    # Values that differ only in their last digits have no round number between them.
    if least < 1e-12 * max(abs(low), abs(high), 1 / LARGEST):
        return [low, high]
    unit = 10.0 ** math.floor(math.log10(least))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor >= least)
    found = [step * count for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return [min(max(value, low), high) for value in found] if len(found) > 1 else [low, high]


def _labels(values: list[float]) -> list[str]:
    """With so many digits that the rounding is small beside the room between them."""
    allowed = [
        min((abs(one - other) for other in values if other != one), default=math.inf) / 20 for one in values
    ]
    for digits in range(4, 18):
        texts = [
            f"{value:.0f}" if value.is_integer() and abs(value) < 1e6 else f"{value:.{digits}g}"
            for value in values
        ]
        if all(abs(float(text) - value) <= error for text, value, error in zip(texts, values, allowed)):
            break
    return [_tidy(text) for text in texts]


def _tidy(number: str) -> str:
    return number.replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")
