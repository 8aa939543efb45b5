"""How many of our drivers may be connected to Ray on this host at once.

Each takes one of the node's worker ports, and so does each worker that serves it. A driver that finds no port
would wait in silence, and so would the tasks of all others.
"""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Callable
from pathlib import Path

from .._host.host import read_text
from .locks import wait_on_host

# The driver, and the workers of its calls that use no CPU.
PORTS_A_DRIVER = 3
# Running points, and as many workers that Ray has started ahead.
PORTS_A_CPU = 2


def seat(cancelled: Callable[[], bool]) -> contextlib.AbstractContextManager[object]:
    state = Path(os.environ["RAY_AUTH_TOKEN_PATH"]).parent
    node = json.loads(read_text(state / "node.json"))["node"]
    first, last = node["ports"]["first_worker"], node["ports"]["last_worker"]
    seats = max(1, (last - first + 1 - PORTS_A_CPU * node["cpus"]) // PORTS_A_DRIVER)
    return (
        wait_on_host([f"ray-seat-{first}-{number}" for number in range(seats)], cancelled)
        or contextlib.nullcontext()
    )
