"""Giving each task its own AMD GPU, on a node that offers only some of them.

Ray reads the offered GPUs from one variable, and sets that for each task: HIP's where the package amdsmi
finds a GPU, and otherwise CUDA's. HIP obeys either, but prefers its own. So only Ray's may be set.
"""

from __future__ import annotations

import subprocess
import sys

from .node import Gpus

HIP, CUDA = "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"
# The variables that choose each kind of GPU. The first that is set counts.
VARIABLES = {"amd": (HIP, CUDA), "nvidia": (CUDA,), "none": (CUDA,)}
ASK_RAY = (
    "from ray._private.accelerators import get_accelerator_manager_for_resource as manager\n"
    "print(manager('GPU').get_visible_accelerator_ids_env_var())"
)


def chosen(kind: str, environment: dict[str, str]) -> str | None:
    return next((environment[name] for name in VARIABLES[kind] if name in environment), None)


def with_offered(gpus: Gpus, environment: dict[str, str]) -> dict[str, str]:
    """The node's environment, with its choice of GPUs in the variable that Ray assigns."""
    choice = chosen(gpus.kind, environment)
    if gpus.kind != "amd" or (choice is None and not gpus.indices):
        return environment
    others = {name: value for name, value in environment.items() if name not in (HIP, CUDA)}
    # In a process of its own, or the watchdog would hold Ray's memory for good.
    asked = subprocess.run([sys.executable, "-c", ASK_RAY], env=others, stdout=subprocess.PIPE, text=True)
    offered = ",".join(map(str, gpus.indices)) if choice is None else choice.replace(" ", "")
    return {**others, HIP if HIP in asked.stdout else CUDA: offered}
