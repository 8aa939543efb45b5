"""The Ray task that takes a paused node's busy CPUs away as their work ends. It imports nothing of ours.

A node hands a freed CPU at once to the next task that waits there, such as one of a script on the same host,
so no resize would ever get it. But Ray lends out the CPUs of a task that waits for another, and takes them
back afterwards even if the node has shrunk meanwhile. This task so leaves the node almost one CPU in debt.
A freed CPU then pays the debt, what is left of it is too little for a task, and the next resize gets it.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any

# Almost a CPU, and exact both as a float and in Ray's ten-thousandths.
STEP = 15 / 16
LOOK_SECONDS, RESIZE_SECONDS = 0.05, 5
ANSWER_SECONDS = 20


def resize(head: Any, node_id: str, amounts: dict[str, float]) -> float:
    """Returns the CPUs that the node then has. Ray leaves it all that are in use."""
    totals = head.resize_raylet_resource_instances(node_id, amounts, timeout_s=ANSWER_SECONDS)
    return float(totals.get("CPU", 0))


def free_cpus(node_id: str) -> float:
    """As the head knows it, a tenth of a second late."""
    import ray

    return float(ray._private.state.available_resources_per_node().get(node_id, {}).get("CPU", 0))


class Trimmer:
    """An actor, since Ray would start a worker anew for each task, and the CPU is lent out meanwhile."""

    def __init__(self, address: str, node_id: str, cpus: int) -> None:
        from ray._raylet import GcsClient

        self._head, self._id, self._cpus = GcsClient(address=address), node_id, cpus

    def trim(self) -> float:
        return resize(self._head, self._id, {"CPU": self._cpus})


def run(actor: Any, address: str, node_id: str, cpus: int) -> Iterator[float]:
    """Yields the node's CPUs whenever it has put the node in debt anew, until it is cancelled."""
    import ray

    own = Trimmer(address, node_id, cpus)
    while True:
        # First what is free, which together with this task's share would make a whole CPU.
        before = own.trim()
        # The actor may be done before Ray has lent that share out, and has then cleared any earlier debt.
        if (size := ray.get(actor.trim.remote())) > max(cpus, before - STEP / 2):
            continue
        yield size
        # Now and then anyway, since a task that frees less than the debt shows nothing as free.
        deadline = time.monotonic() + RESIZE_SECONDS
        time.sleep(LOOK_SECONDS)
        while not free_cpus(node_id) and time.monotonic() < deadline:
            time.sleep(LOOK_SECONDS)
