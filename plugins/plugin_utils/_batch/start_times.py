"""The start times that a ringdown_pipe config asks for. The arithmetic is in floats, as that tool's is."""

from __future__ import annotations

import ast
import configparser
import math
from collections import Counter
from typing import Any

from ...module_utils._batch.points import start_time_name
from ...module_utils._host.problem import Problem
from .._fields import suggest, text
from .._problems import refusal
from . import config_formats, sweeps

Sections = dict[str, dict[str, Any]]
SOLAR_MASS_SECONDS = 4.9254909476412675e-06
RANGE = ("t0-start", "t0-stop", "t0-step")
PIPE_KEYS = ("seed", "outdir", "m-ref", "t0-ref", "t0-list", "t0-delta-list", *RANGE)
CONFLICTS = [
    *(("t0-list", other) for other in ("t0-ref", "t0-delta-list", *RANGE)),
    *(("t0-delta-list", other) for other in RANGE),
]


def start_times(ini_text: object) -> list[float]:
    """The filter."""
    try:
        times, problems = read(parse(text(ini_text, "The config").removeprefix("\ufeff"), "The config"))
    except Problem as problem:
        times, problems = [], [problem]
    if problems:
        raise refusal("start_times", problems)
    return times


def parse(ini_text: str, where: str) -> Sections:
    """Sections and keys in lower case, which is how ringdown looks for them."""
    sections: Sections = {}
    for section, values in config_formats.load("ini", ini_text, where).items():
        name = section if section == "DEFAULT" else section.strip().lower()
        lowered = {key.lower(): value for key, value in values.items()}
        if name in sections or len(lowered) < len(values):
            raise Problem(f"{where} has [{name}], or a key of it, twice.", "Keep one.")
        if bare := [key for key, value in lowered.items() if value is None]:
            raise Problem(f"{where} has the line {bare[0]!r} in [{name}].", "Write it as key = value.")
        sections[name] = lowered
    return sections


def effective(sections: Sections, section: str, key: str) -> str | None:
    """A value with [DEFAULT] and %(name)s applied. None if it is absent or blank."""
    values = {**sections.get("DEFAULT", {}), **sections.get(section, {})}
    try:
        parser = configparser.ConfigParser()
        return (
            configparser.BasicInterpolation().before_get(parser, section, key, values.get(key, ""), values)
            or None
        )
    except configparser.Error as error:
        raise Problem(
            f"[{section}] {key} cannot be read: {error}.", "Write %% for a per cent sign."
        ) from None


def read(sections: Sections) -> tuple[list[float], list[Problem]]:
    if "pipe" not in sections:
        raise Problem("The config has no [pipe] section.", "Add it, with the seed and the start times.")
    pipe = {key: value for key in PIPE_KEYS if (value := effective(sections, "pipe", key))}
    problems = [*_pipe_problems(sections, pipe), *_target_problems(sections)]
    if problems:
        return [], problems
    times = [_to_nanoseconds(time) for time in _times(pipe)]
    if not times:
        raise Problem(
            "[pipe] gives no start times.", "The stop is excluded, and the step must lead towards it."
        )
    folder, count = Counter(start_time_name(repr(time)) for time in times).most_common(1)[0]
    if count > 1:
        raise Problem(
            f"{count} start times collide in the folder {folder}.", "Keep them a microsecond apart."
        )
    return times, []


def _pipe_problems(sections: Sections, pipe: dict[str, str]) -> list[Problem]:
    used = " ".join(sections["pipe"].values()).lower()
    problems = [
        Problem(f"[pipe] has the unknown key {key}.", suggest(key, PIPE_KEYS))
        for key in sections["pipe"]
        if key not in PIPE_KEYS and f"%({key})s" not in used
    ]
    problems += [
        Problem(f"[pipe] has both {one} and {other}.", "Keep one way of giving the start times.")
        for one, other in CONFLICTS
        if one in pipe and other in pipe
    ]
    missing = [key for key in RANGE if key not in pipe]
    if missing and not {"t0-list", "t0-delta-list"} & set(pipe):
        remedy = "Give t0-list, t0-delta-list, or all of t0-start, t0-stop and t0-step."
        problems.append(Problem(f"[pipe] lacks {', '.join(missing)}.", remedy))
    return problems


def _target_problems(sections: Sections) -> list[Problem]:
    has = {key for key in ("ra", "dec", "psi", "t0", "reference_ifo") if effective(sections, "target", key)}
    problems = [
        Problem(f"[target] lacks {key}.", "Add it.") for key in ("ra", "dec", "psi") if key not in has
    ]
    if "t0" in has:
        problems.append(Problem("[target] has t0, which each run gets from [pipe].", "Remove it."))
    if "reference_ifo" in has or effective(sections, "target", "reference-ifo"):
        cause = (
            "[target] has reference_ifo, and meshfleet does not shift times from a detector to the geocentre."
        )
        problems.append(Problem(cause, "Give geocentre times in [pipe], and remove reference_ifo."))
    return problems


def _times(pipe: dict[str, str]) -> list[float]:
    if "t0-list" in pipe:
        return _numbers(pipe, "t0-list")
    reference = _number(pipe, "t0-ref") if "t0-ref" in pipe else 0.0
    mass = _number(pipe, "m-ref") if "m-ref" in pipe else 0.0
    if "t0-delta-list" in pipe:
        deltas = _numbers(pipe, "t0-delta-list")
    else:
        start, stop, step = (_number(pipe, key) for key in RANGE)
        if not step:
            raise Problem("[pipe] t0-step is zero.", "Give another step.")
        sweeps.refuse_too_many((stop - start) / step)
        # As numpy's arange: rounding may let the stop in, and the step is that between the first two values.
        count = math.ceil(max(0, (stop - start) / step))
        deltas = [start + index * ((start + step) - start) for index in range(count)]
    return [delta * (mass * SOLAR_MASS_SECONDS or 1) + reference for delta in deltas]


def _numbers(pipe: dict[str, str], key: str) -> list[float]:
    try:
        # The brackets let a list run over several lines.
        value = ast.literal_eval(f"({pipe[key]}\n)")
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        value = None
    values = value if isinstance(value, (list, tuple)) else [value]
    if not all(type(one) in (int, float) and abs(one) < 1e12 for one in values):
        remedy = "Give numbers, with commas between them. A reference cannot come from an earlier analysis."
        raise Problem(f"[pipe] {key} is {pipe[key][:80]!r}.", remedy)
    return [float(one) for one in values]


def _number(pipe: dict[str, str], key: str) -> float:
    numbers = _numbers(pipe, key)
    if len(numbers) != 1:
        raise Problem(f"[pipe] {key} is {pipe[key][:80]!r}.", "Give one number, with a point for decimals.")
    return numbers[0]


def _to_nanoseconds(time: float) -> float:
    seconds = math.floor(time)
    return seconds + round((time - seconds) * 1e9) / 1e9
