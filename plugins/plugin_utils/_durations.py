"""Lengths of time as people write them."""

from __future__ import annotations

import re

from ..module_utils._host.problem import Problem

CLOCK = re.compile(r"(?:(\d{1,4})-)?(\d{1,6}):([0-5]\d):([0-5]\d)")
WITH_UNIT = re.compile(r"(\d{1,9})\s*(s|m|min|h|d)?", re.IGNORECASE)
UNITS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def seconds(value: object, where: str) -> int:
    """A bare number is seconds, which is also what YAML makes of an unquoted 2:00:00."""
    written, found = str(value).strip(), 0
    if clock := CLOCK.fullmatch(written):
        found = sum(int(part or 0) * unit for part, unit in zip(clock.groups(), (86400, 3600, 60, 1)))
    elif amount := WITH_UNIT.fullmatch(written):
        found = int(amount[1]) * UNITS[(amount[2] or "s").lower()]
    if not found:
        raise Problem(f"{where} is {value!r}, which is no length of time.", 'Write it as "0:15:00" or 15m.')
    return found
