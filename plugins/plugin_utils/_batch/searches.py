"""Values that are spread by a rule: geometric ranges, and random draws.

Points are named by their values, so a change to how these are made would run users' sweeps again.
"""

from __future__ import annotations

import decimal
import functools
import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

from ...module_utils._batch.points import EXACT, number_literal
from ...module_utils._host.digests import digest

# Decimal arithmetic gives the same digits on every machine, which the C library's does not.
WORKING, ROUNDED = decimal.Context(prec=40), decimal.Context(prec=15)
# Enough that a million draws seldom meet, and few enough for a folder's name.
DIGITS = 8


@dataclass(frozen=True)
class Distribution:
    low: Decimal
    high: Decimal
    is_log: bool

    def value(self, share: Decimal) -> str:
        """The literal that lies this share of the way from low to high."""
        width = EXACT.subtract(self.high, self.low)
        if self.is_log:
            number = EXACT.multiply(self.low, WORKING.exp(WORKING.multiply(share, self._log_ratio)))
            width = min(width, number)
        else:
            number = EXACT.fma(share, width, self.low)
        rounded = EXACT.quantize(number, Decimal(1).scaleb(width.adjusted() + 1 - DIGITS))
        written = number_literal(min(max(rounded, self.low), self.high))
        return written if "." in written else f"{written}.0"

    @functools.cached_property
    def _log_ratio(self) -> Decimal:
        return WORKING.ln(EXACT.divide(self.high, self.low))


def draws(distributions: Mapping[str, Distribution], count: int, seed: int) -> list[list[str]]:
    """A draw depends only on the seed, its parameter's name and its turn, so more of them keep the first."""
    rows: dict[tuple[str, ...], None] = {}
    turns = itertools.count()
    while len(rows) < count:
        turn = next(turns)
        rows[tuple(one.value(_share(seed, name, turn)) for name, one in distributions.items())] = None
    return [list(row) for row in rows]


def geometric_count(start: Decimal, stop: Decimal, factor: Decimal) -> int:
    """How many of start, start * factor and so on come before stop."""
    steps = WORKING.divide(WORKING.ln(WORKING.divide(stop, start)), WORKING.ln(factor))
    # A stop that a whole number of steps meets is excluded, whichever way the logarithms were rounded.
    return int(ROUNDED.plus(steps).to_integral_value(decimal.ROUND_CEILING))


def geometric(start: Decimal, factor: Decimal, count: int) -> list[str]:
    numbers = (WORKING.multiply(start, WORKING.power(factor, index)) for index in range(count))
    # Whole numbers keep all their digits.
    return [number_literal(one if one == one.to_integral_value() else ROUNDED.plus(one)) for one in numbers]


def _share(seed: int, name: str, turn: int) -> Decimal:
    return WORKING.divide(int(digest([seed, name, turn])[:16], 16), 1 << 64)
