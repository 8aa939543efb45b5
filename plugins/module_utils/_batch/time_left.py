"""How long a job will still run, from the pace of its present submissions."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterable, Sequence

from .point_folder import EXIT, STARTED, PointFolder

# Of the points that have ended, and of those that run.
SAMPLE = 12
# With no point running for longer, the job waits for a time that nobody knows.
GAP_SECONDS = 5


def estimate(
    ended: Sequence[str], running: Sequence[str], queued: int, point_named: Callable[[str], PointFolder]
) -> int | None:
    """In seconds. `ended` is in the order of submission. None until a point has ended."""
    spans = [span for span in map(_span, map(point_named, [*_sample(ended), *ended[-1:]])) if span]
    if not spans or not (running or time.time() - max(end for _, end in spans) < GAP_SECONDS):
        return None
    now, typical = time.time(), sum(max(0, end - start) for start, end in spans) / len(spans)
    ages = [now - start for start in _starts(map(point_named, _sample(running)))] or [0]
    # For the pace, a point that is overdue counts as nearly done.
    share = sum(min(0.9, max(0, age) / typical) for age in ages) / len(ages) if typical else 0
    worked, left = len(ended) + share * len(running), queued + (1 - share) * len(running)
    at_this_pace = left * max(0, now - min(start for start, _ in spans)) / worked
    # The last points take their whole time, however many slots are then free.
    last = typical if queued else typical - min(ages)
    # Where points differ, the short ones end first. One that is overdue is given as long again.
    return round(max(at_this_pace, last, max(ages) - typical))


def _sample(names: Sequence[str]) -> Sequence[str]:
    return names[:: max(1, len(names) // SAMPLE)]


def _span(point: PointFolder) -> tuple[float, float] | None:
    try:
        start, end = ((point.path / name).stat().st_mtime for name in (STARTED, f"{EXIT}{point.exit_code()}"))
    except OSError:
        return None
    return start, end


def _starts(points: Iterable[PointFolder]) -> list[float]:
    found = []
    for point in points:
        with contextlib.suppress(OSError):
            found.append((point.path / STARTED).stat().st_mtime)
    return found
