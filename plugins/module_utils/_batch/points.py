"""A job's points, made one at a time, with their names and seeds.

A value is held as its JSON literal, so that a decimal reaches the program digit for digit. Names, seeds and
fingerprints are stored in users' folders: a change to how they are made needs a migration.
"""

from __future__ import annotations

import decimal
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from .._host.digests import digest
from .job import START_TIMES, Axis, Job, Template

PLAIN = re.compile(r"[A-Za-z0-9._+-]{1,40}")
LONGEST_NAME = 160
ONLY_POINT = "run"
# Wide enough that sums and products of users' numbers are never rounded.
EXACT = decimal.Context(prec=2000)


@dataclass(frozen=True)
class Point:
    name: str
    values: Mapping[str, str]


def expand(job: Job) -> Iterator[Point]:
    for values in _product(job.axes):
        yield Point(start_time_name(values["t0"]) if job.layout == START_TIMES else _name(values), values)


def text_of(literal: str) -> str:
    return str(json.loads(literal)) if literal.startswith('"') else literal


def fill_template(template: Template, literals: Mapping[str, str]) -> str:
    if len(template) == 1:
        return template[0]
    return "".join(text_of(literals[part]) if i % 2 else part for i, part in enumerate(template))


def string_literal(text: str) -> str:
    """A string as JSON, TOML and YAML all read it. The last two refuse or fold these characters."""
    quoted = json.dumps(text, ensure_ascii=False)
    return re.sub("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda one: f"\\u{ord(one[0]):04x}", quoted)


def number_literal(number: decimal.Decimal) -> str:
    """Whole numbers have no point, so a range keeps its values when its step is refined."""
    number = EXACT.normalize(number) or decimal.Decimal(0)
    if -10 < number.adjusted() < 21:
        return f"{number:f}"
    # YAML reads an exponent only after a decimal point.
    digits, exponent = f"{number:e}".split("e")
    return f"{digits if '.' in digits else digits + '.0'}e{exponent}"


def seed_of(job: Job, point: Point) -> int:
    """31 bits, which every generator accepts."""
    return int(digest([job.seed, point.name])[:8], 16) >> 1


def start_time_name(literal: str) -> str:
    return f"{float(literal):.6f}"


def _product(axes: list[Axis]) -> Iterator[dict[str, str]]:
    if not axes:
        yield {}
        return
    # Not itertools.product, which would hold every value of a long range.
    for values in _product(axes[:-1]):
        for row in _rows(axes[-1]):
            yield {**values, **dict(zip(axes[-1]["names"], row))}


def _rows(axis: Axis) -> Iterator[list[str]]:
    if "rows" in axis:
        yield from axis["rows"]
        return
    first, step = decimal.Decimal(axis["first"]), decimal.Decimal(axis["step"])
    for index in range(axis["count"]):
        yield [number_literal(EXACT.fma(step, index, first))]


def _name(values: Mapping[str, str]) -> str:
    texts = sorted((key, text_of(literal)) for key, literal in values.items())
    name = ",".join(f"{key}={text}" for key, text in texts)
    if len(name) <= LONGEST_NAME and all(PLAIN.fullmatch(text) for _, text in texts):
        return name or ONLY_POINT
    readable = ",".join(f"{key}={re.sub(r'[^A-Za-z0-9._+-]+', '_', text)[:40]}" for key, text in texts)
    return f"{readable[:LONGEST_NAME]},{digest(texts)[:16]}"
