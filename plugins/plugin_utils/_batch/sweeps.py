"""A job's `sweep` and `rows` as axes, whose product is its points."""

from __future__ import annotations

import decimal
import math
from collections import Counter
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction

from ...module_utils._batch.job import Axis, count_points
from ...module_utils._batch.points import EXACT, number_literal, string_literal, text_of
from ...module_utils._host.problem import Problem
from .._fields import IDENTIFIER, Fields, text
from . import searches
from .searches import Distribution

MOST_POINTS, MOST_AXES = 1_000_000, 100
# Linux refuses an argument of 128 KiB.
LONGEST_VALUE = 100_000
RANGE, OFFSETS = ("start", "stop", "step"), ("reference", "offsets", "unit")
DISTRIBUTIONS = ("uniform", "log_uniform")


def read(job: Fields) -> list[Axis]:
    if isinstance(job.values.get("sweep"), list):
        raise Problem(
            "sweep is a list.", "Give each parameter's values by name, or list points under `rows`."
        )
    sweep = job.part("sweep")
    if "sweep" in job and (not sweep.values or len(sweep.values) < len(job.values["sweep"])):
        raise Problem("sweep is empty, or a parameter of it has no values.", "Give values, or leave it out.")
    axes = [_rows(job)] if "rows" in job else []
    drawn = [
        name
        for name, values in sweep.values.items()
        if isinstance(values, Mapping) and set(DISTRIBUTIONS) & set(values)
    ]
    listed = [
        _axis(name, values, sweep.at(name)) for name, values in sweep.values.items() if name not in drawn
    ]
    if drawn or "samples" in job:
        axes.append(_draws(job, sweep, drawn, crossed_with=count_points([*axes, *listed])))
    axes += listed
    for name, count in Counter(names(axes)).items():
        if not IDENTIFIER.fullmatch(name):
            raise Problem(f"The parameter {name!r} cannot be a placeholder.", "Use letters, digits and '_'.")
        if count > 1:
            raise Problem(f"{name} is in both sweep and rows.", "Keep it in one of them.")
    if len(axes) > MOST_AXES:
        raise Problem(f"sweep has more than {MOST_AXES} parameters.", "Put the fixed ones in a config.")
    refuse_too_many(count_points(axes))
    return axes


def seed(job: Fields) -> int:
    return job.whole("seed", 0, least=0, most=2**64)


def names(axes: list[Axis]) -> list[str]:
    return [name for axis in axes for name in axis["names"]]


def listed_values(axes: list[Axis], name: str) -> list[str]:
    """The literals of a parameter that is not a range."""
    having = (axis for axis in axes if name in axis["names"])
    return [row[axis["names"].index(name)] for axis in having for row in axis.get("rows", ())]


def refuse_too_many(count: float) -> None:
    if count > MOST_POINTS:
        raise Problem(
            f"The sweep has {count:,.0f} points, and the limit is {MOST_POINTS:,}."
            if count < 10**18
            else f"The sweep has far more than the limit of {MOST_POINTS:,} points.",
            "Use fewer values, or let each point loop over several.",
        )


def literal(value: object, where: str) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return str(int(value))
    if isinstance(value, float):
        written = number_literal(_number(value, where))
        return written if "." in written else f"{written}.0"
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(literal(item, where) for item in value)}]"
    if value is None or isinstance(value, Mapping):
        raise Problem(
            f"{where} has the value {value!r}.", "Give text, a number, true, false, or a list of those."
        )
    if len(text(value, f"A value of {where}").encode()) > LONGEST_VALUE:
        raise Problem(
            f"{where} has a value of more than {LONGEST_VALUE:,} bytes.", "Put it in one of `files`."
        )
    return string_literal(str(value))


def _axis(name: str, values: object, where: str) -> Axis:
    if not isinstance(values, Mapping):
        listed = values if isinstance(values, (list, tuple)) else [values]
        refuse_too_many(len(listed))
        return _listed([name], [[literal(value, where)] for value in listed], where)
    if not set(OFFSETS) & set(values):
        fields = Fields(values, where, (*RANGE, "log", *DISTRIBUTIONS))
        return (
            _log_range(name, fields) if fields.flag("log") else _range(name, fields, Decimal(0), Decimal(1))
        )
    fields = Fields(values, where, OFFSETS)
    reference = _number(fields.require("reference"), fields.at("reference"))
    unit = _number(fields.values.get("unit", 1), fields.at("unit"))
    if isinstance(fields.require("offsets"), Mapping):
        return _range(name, fields.part("offsets", RANGE), reference, unit)
    offsets = (_number(offset, fields.at("offsets")) for offset in fields.items("offsets"))
    return _listed(
        [name], [[number_literal(EXACT.fma(offset, unit, reference))] for offset in offsets], where
    )


def _range(name: str, fields: Fields, reference: Decimal, unit: Decimal) -> Axis:
    given = {"start": 0, "step": 1, **fields.values, "stop": fields.require("stop")}
    start, stop, step = (_number(given[key], fields.at(key)) for key in RANGE)
    if not step or not unit:
        raise Problem(f"{fields.where} has a step or unit of zero, so its points collide.", "Give another.")
    count = math.ceil((Fraction(stop) - Fraction(start)) / Fraction(step))
    if count < 1:
        raise Problem(f"{fields.where} is empty.", "The stop is excluded, and the step must lead towards it.")
    first, stride = EXACT.fma(start, unit, reference), EXACT.multiply(step, unit)
    return {"names": [name], "first": str(first), "step": str(stride), "count": count}


def _log_range(name: str, fields: Fields) -> Axis:
    given = {"step": 10, **fields.values, "start": fields.require("start"), "stop": fields.require("stop")}
    start, stop, factor = (_number(given[key], fields.at(key)) for key in RANGE)
    if min(start, stop, factor) <= 0 or factor == 1:
        raise Problem(
            f"{fields.where} has `log`, so it goes from {start} to {stop} by a factor of {factor}.",
            "Give a start and a stop above 0, and a step such as 10, 2 or 0.5.",
        )
    count = searches.geometric_count(start, stop, factor)
    if count < 1:
        raise Problem(f"{fields.where} is empty.", "The stop is excluded, and the step must lead towards it.")
    refuse_too_many(count)
    return _listed([name], [[value] for value in searches.geometric(start, factor, count)], fields.where)


def _draws(job: Fields, sweep: Fields, drawn: list[str], *, crossed_with: int) -> Axis:
    if not drawn:
        raise Problem(
            "samples is set, but no parameter is drawn.",
            "Write one as `rate: {uniform: [0, 1]}`, or leave it out.",
        )
    if "samples" not in job:
        raise Problem(f"{sweep.at(drawn[0])} is drawn at random.", "Say how often, as in `samples: 20`.")
    count = job.whole("samples")
    refuse_too_many(count * crossed_with)
    distributions = {name: _distribution(sweep.part(name, DISTRIBUTIONS)) for name in drawn}
    return {"names": drawn, "rows": searches.draws(distributions, count, seed(job))}


def _distribution(fields: Fields) -> Distribution:
    kind = "log_uniform" if "log_uniform" in fields else "uniform"
    bounds = [_number(bound, fields.at(kind)) for bound in fields.items(kind)]
    if (
        len(fields.values) > 1
        or len(bounds) != 2
        or bounds[0] >= bounds[1]
        or (kind == "log_uniform" and bounds[0] <= 0)
    ):
        raise Problem(
            f"{fields.where} is {fields.values}.",
            "Give one distribution as [LOW, HIGH]. For log_uniform, both are above 0.",
        )
    return Distribution(bounds[0], bounds[1], is_log=kind == "log_uniform")


def _rows(job: Fields) -> Axis:
    refuse_too_many(len(job.items("rows")))
    rows = [Fields(row, f"rows[{index}]") for index, row in enumerate(job.items("rows"))]
    keys = list(rows[0].values) if rows else []
    for row in rows:
        if not keys or set(row.values) != set(keys):
            raise Problem(
                f"{row.where} is empty, or has other keys than rows[0].", "Give every row the same keys."
            )
    return _listed(keys, [[literal(row.values[key], row.at(key)) for key in keys] for row in rows], "rows")


def _listed(keys: list[str], rows: list[list[str]], where: str) -> Axis:
    if not rows:
        raise Problem(f"{where} is empty.", "Give at least one value.")
    # A program cannot tell 1 from "1", and neither can a folder's name.
    texts, count = Counter(tuple(map(text_of, row)) for row in rows).most_common(1)[0]
    if count > 1:
        raise Problem(
            f"{where} has {', '.join(texts)[:200]} {count} times, so its points collide.", "Keep one."
        )
    return {"names": keys, "rows": rows}


def _number(value: object, where: str) -> Decimal:
    """Text counts, since YAML reads 1e-3 as text, and since it keeps digits that a float would lose."""
    try:
        number = Decimal(str(value).strip())
    except decimal.InvalidOperation:
        number = Decimal("NaN")
    if not number.is_finite() or abs(number.adjusted()) > 330 or len(number.as_tuple().digits) > 100:
        raise Problem(f"{where} is {value!r}.", "Give a finite number.")
    return number
