"""Installing a waiting job's packages on Ray's nodes, so that no chain starts whose end could not run."""

from __future__ import annotations

import contextlib
import json
import math
import time
from concurrent.futures import ThreadPoolExecutor

from ...._host.problem import Problem
from ...folder import RunFolder
from .fleet import Fleet, NoAnswer
from .nodes import MOST_THREADS
from .offers import Offer
from .seats import Seats
from .sending import send

SEAT_SECONDS = 15
# Begins the line that says why no node could install them.
REFUSAL = "meshfleet-refusal "


def install(folder: RunFolder) -> None:
    """On the fleet's Python. A node that is away, or a cluster too busy to ask, is left to the job's turn."""
    job, deadline = folder.staged_job(), time.monotonic() + SEAT_SECONDS
    seats = Seats(lambda: time.monotonic() > deadline)

    def install_on(node: Offer) -> Problem | None:
        with contextlib.suppress(NoAnswer):
            send(fleet, node, job.inputs, folder.inputs / job.inputs, scratch=folder.own)
            problem: Problem | None = fleet.ask(node, "install", job, seconds=math.inf)
            fleet.ask(node, "remove_if_empty")
            return problem
        return None

    with seats.seat(), ThreadPoolExecutor(MOST_THREADS) as threads:
        with seats.connecting():
            if time.monotonic() > deadline:
                return
            fleet = Fleet(folder, job, folder.driver.read_bytes())
        problems = list(threads.map(install_on, [node for node in fleet.alive.values() if node.room(job)]))
        fleet.is_closed = True
    if problems and problems[0] and all(problems):
        print(f"\n{REFUSAL}{json.dumps(problems[0].as_dict())}", flush=True)


def refusal(printed: str) -> Problem | None:
    lines = (line.removeprefix(REFUSAL) for line in printed.splitlines() if line.startswith(REFUSAL))
    return next((Problem(**json.loads(line)) for line in lines), None)
