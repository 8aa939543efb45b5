"""The start times that a ringdown_pipe config asks for. The arithmetic is in floats, as that tool's is."""

from __future__ import annotations

import configparser
import difflib
import math
from collections import Counter

from ...module_utils._batch import ringdown_ini
from ...module_utils._batch.points import start_time_name
from ...module_utils._batch.ringdown_ini import DEFAULT, Sections, value_of
from ...module_utils._host.problem import Problem
from ...module_utils._host.suggestions import suggest
from .._fields import text
from .._problems import refusal
from . import config_formats, sweeps

SOLAR_MASS_SECONDS = 4.9254909476412675e-06
RANGE = ("t0-start", "t0-stop", "t0-step")
TIMING_KEYS = ("m-ref", "t0-ref", "t0-list", "t0-delta-list", *RANGE)
PIPE_KEYS = ("seed", "outdir", *TIMING_KEYS)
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
    with config_formats.reading("ini", where):
        sections = ringdown_ini.load(ini_text)
    for section, values in sections.items():
        for key in values if section != DEFAULT else ():
            effective(sections, section, key)
    return sections


def effective(sections: Sections, section: str, key: str) -> str | None:
    """A value with [DEFAULT] and %(name)s applied. None if it is absent or blank."""
    try:
        return ringdown_ini.interpolated(sections, section, key) or None
    except configparser.Error as error:
        raise Problem(
            f"[{section}] {key} cannot be read: {error}.", "Write %% for a per cent sign."
        ) from None


def unused_keys(sections: Sections) -> list[str]:
    used = " ".join(sections["pipe"].values()).lower()
    return [key for key in sections["pipe"] if key not in PIPE_KEYS and f"%({key})s" not in used]


def read(sections: Sections) -> tuple[list[float], list[Problem]]:
    if "pipe" not in sections:
        raise Problem("The config has no [pipe] section.", "Add it, with the start times.")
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
    # ringdown_pipe passes over any other key, and so a misspelt one gives it other times.
    problems = [
        Problem(f"[pipe] has the unknown key {key}.", suggest(key, TIMING_KEYS))
        for key in unused_keys(sections)
        if key.startswith("t0") or difflib.get_close_matches(key, TIMING_KEYS, cutoff=0.75)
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
    target = ringdown_ini.resolved(sections).get("target", {})
    has = {key for key, written in target.items() if value_of(written) not in ("", None)}
    problems = [
        Problem(f"[target] lacks {key}.", "Add it.") for key in ("ra", "dec", "psi") if key not in has
    ]
    if target.get("t0"):
        problems.append(Problem("[target] has t0, which each run gets from [pipe].", "Remove it."))
    if has & {"reference_ifo", "reference-ifo"}:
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
    # The brackets let a list run over several lines.
    value = value_of(f"({pipe[key]}\n)")
    values = value if isinstance(value, (list, tuple)) else [value]
    if not all(type(one) in (int, float) and abs(one) < 1e12 for one in values):
        remedy = (
            "Give unquoted numbers, with commas between. A reference cannot come from an earlier analysis."
        )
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
