"""How many layers each stage of a pipeline gets."""

from __future__ import annotations

from collections.abc import Sequence


def stage_sums(sizes: Sequence[int], counts: Sequence[int]) -> list[int]:
    starts = [sum(counts[:stage]) for stage in range(len(counts))]
    return [sum(sizes[start : start + count]) for start, count in zip(starts, counts)]


def fill(sizes: Sequence[int], rooms: Sequence[float]) -> list[int] | None:
    """Each stage takes what it can, but leaves a layer for each later one."""
    counts, at = [], 0
    for stage, room in enumerate(rooms):
        start, end = at, len(sizes) - (len(rooms) - stage - 1)
        while at < end and sizes[at] <= room:
            room -= sizes[at]
            at += 1
        counts.append(at - start)
    return counts if at == len(sizes) and all(counts) else None


def balanced(sizes: Sequence[int], rooms: Sequence[int]) -> list[int] | None:
    """The counts that leave the fullest stage least full."""
    low, high = 0.0, 2 * sum(sizes) / min(rooms)
    for _ in range(50):
        middle = (low + high) / 2
        if fill(sizes, [room * middle for room in rooms]):
            high = middle
        else:
            low = middle
    return fill(sizes, [room * high for room in rooms])
