"""A Ray driver that proves each node works. It runs on the fleet's Python, without Ansible.

proof.pyz SECONDS RESULT_FILE
"""

from __future__ import annotations

import hashlib
import importlib.util
import json
import os
import sys
from pathlib import Path
from typing import Any

from .published import PAUSED

# Chains keep two tasks in flight on each node, however small it is.
CHAINS, CHAIN_LENGTH = 2, 4
# Well above the size that Ray sends inline with a task.
OBJECT_BYTES = 8 << 20


def count_here(tally: dict[str, int]) -> dict[str, int]:
    import ray

    here = ray.get_runtime_context().get_node_id()
    return {**tally, here: tally.get(here, 0) + 1}


def make_object() -> tuple[bytes, str]:
    data = os.urandom(OBJECT_BYTES)
    return data, hashlib.sha256(data).hexdigest()


def is_intact(made: tuple[bytes, str]) -> bool:
    return len(made[0]) == OBJECT_BYTES and hashlib.sha256(made[0]).hexdigest() == made[1]


def compute_on_gpu() -> str:
    """Multiply two matrices of ones on the GPU that Ray assigned."""
    size = 64
    if importlib.util.find_spec("torch"):
        import torch

        framework, matrix = "torch", torch.ones(size, size, device="cuda")
    elif importlib.util.find_spec("cupy"):
        import cupy

        framework, matrix = "cupy", cupy.ones((size, size))
    else:
        return "not proven: neither torch nor cupy is installed"
    total = float((matrix @ matrix).sum())
    return f"proven with {framework}" if total == size**3 else f"failed: {framework} computed {total}"


class Gpu:
    """An actor holds its GPU until the end, so that each of a node's actors gets another."""

    def prove(self) -> str:
        return compute_on_gpu()


def main() -> None:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    # Nodes do not have this file.
    ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])
    ray.init(log_to_driver=False)
    nodes = sorted((node for node in ray.nodes() if node["Alive"]), key=lambda node: node["NodeName"])
    free = ray._private.state.available_resources_per_node()
    remote = {code: ray.remote(code) for code in (count_here, make_object, is_intact, Gpu)}

    def on(node: dict[str, Any], code: Any, **options: Any) -> Any:
        # No CPUs: the proof must neither wait behind users' work nor hold it up.
        strategy = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        return remote[code].options(num_cpus=0, scheduling_strategy=strategy, **options)

    started, actors = [], []
    for index, node in enumerate(nodes):
        chains: list[Any] = [{}] * CHAINS
        for _ in range(CHAIN_LENGTH):
            chains = [on(node, count_here).remote(tally) for tally in chains]
        sender = nodes[index - 1]
        transfer = on(node, is_intact).remote(on(sender, make_object).remote())
        idle_gpus = int(free.get(node["NodeID"], {}).get("GPU", 0))
        actors.append([on(node, Gpu, num_gpus=1).remote() for _ in range(idle_gpus)])
        started.append((node, sender, chains, transfer, [actor.prove.remote() for actor in actors[-1]]))
    everything = [ref for _, _, chains, transfer, gpus in started for ref in (*chains, transfer, *gpus)]
    finished = set(ray.wait(everything, num_returns=len(everything), timeout=float(sys.argv[1]))[0])

    def outcome(ref: Any) -> Any:
        try:
            return ray.get(ref) if ref in finished else f"failed: no answer within {sys.argv[1]} s"
        except Exception as error:  # Ray raises whatever the task did.
            return f"failed: {str(error).strip().splitlines()[-1]}"

    results = []
    for node, sender, chains, transfer, gpus in started:
        tallies, arrived = [outcome(ref) for ref in chains], outcome(transfer)
        busy_gpus = int(node["Resources"].get("GPU", 0)) - len(gpus)
        results.append(
            {
                "name": node["NodeName"],
                "tasks": sum(tally.get(node["NodeID"], 0) for tally in tallies if isinstance(tally, dict)),
                "task_errors": sorted({tally for tally in tallies if isinstance(tally, str)}),
                "object_from": sender["NodeName"],
                "object": {True: "intact", False: "failed: it arrived damaged"}.get(arrived, arrived),
                "gpus": [*map(outcome, gpus), *["not proven: in use"] * busy_gpus],
                "is_paused": PAUSED in free.get(node["NodeID"], {}),
            }
        )
    Path(sys.argv[2]).write_text(json.dumps(results))
