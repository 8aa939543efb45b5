"""Where the hosts, cables and relayed paths of a RoCE fabric go in its picture."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from .._reports.report import Item

Point = tuple[float, float]
CENTRE, RADIUS_X, RADIUS_Y = (260, 160), 190, 125
MOST_HOSTS = 12
SWITCH = "(switch)"


def fabric(links: Sequence[Item], relayed: Sequence[Item]) -> dict[str, Any] | None:
    """None if there is nothing to draw, or too much."""
    cables = _cables(links)
    hosts = _in_cable_order([ends for ends, _ in cables])
    if not 0 < len(hosts) <= MOST_HOSTS:
        return None
    turn = 2 * math.pi / len(hosts)
    places: dict[str, Point] = {
        host: (CENTRE[0] - RADIUS_X * math.cos(turn * index), CENTRE[1] - RADIUS_Y * math.sin(turn * index))
        for index, host in enumerate(hosts)
    }
    if any(far == SWITCH for ((_, _), (far, _)), _ in cables):
        places[SWITCH] = CENTRE
    lines = []
    for ((near, near_port), (far, far_port)), is_up in cables:
        twins = [ends for ends, _ in cables if (ends[0][0], ends[1][0]) == (near, far)]
        shift = 22 * (twins.index(((near, near_port), (far, far_port))) - (len(twins) - 1) / 2)
        start, end = _beside(places[near], places[far], shift)
        ports = [(port, _along(start, end, share)) for port, share in ((near_port, 0.3), (far_port, 0.7))]
        lines.append(
            {"start": start, "end": end, "is_up": is_up, "ports": [p for p in ports if p[0] is not None]}
        )
    relays = [
        {
            **path,
            "points": [
                places[path["host"]],
                _along(CENTRE, places[path["relay"]], 0.6),
                places[path["peer"]],
            ],
        }
        for path in relayed
        if {path["host"], path["peer"], path["relay"]} <= places.keys()
    ]
    return {"places": places, "cables": lines, "relays": relays}


def _cables(links: Sequence[Item]) -> list[tuple[Any, bool]]:
    """Both ends of each physical cable, and whether it is up. The two halves of a port share one."""
    found: dict[Any, bool] = {}
    for link in links:
        ends = sorted((end["host"], end["port"], end["state"] == "up") for end in link["ends"])
        pairs = [ends] if len(ends) == 2 else [[end, (SWITCH, None, True)] for end in ends if len(ends) > 2]
        for near, far in pairs:
            key = (near[:2], far[:2])
            found[key] = found.get(key, True) and near[2] and far[2]
    return list(found.items())


def _in_cable_order(cables: list[Any]) -> list[str]:
    joined = {frozenset((near[0], far[0])) for near, far in cables}
    left = sorted({host for pair in joined for host in pair} - {SWITCH})
    order: list[str] = []
    while left:
        order.append(
            next((host for host in left if order and frozenset((order[-1], host)) in joined), left[0])
        )
        left.remove(order[-1])
    return order


def _along(start: Point, end: Point, share: float) -> Point:
    return start[0] + (end[0] - start[0]) * share, start[1] + (end[1] - start[1]) * share


def _beside(start: Point, end: Point, shift: float) -> tuple[Point, Point]:
    length = math.dist(start, end) or 1
    x, y = (start[1] - end[1]) / length * shift, (end[0] - start[0]) / length * shift
    return (start[0] + x, start[1] + y), (end[0] + x, end[1] + y)
