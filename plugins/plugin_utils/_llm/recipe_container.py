"""A recipe's image and its container's settings, of which none may give it more than ours has."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ...module_utils._host.problem import Problem
from .._fields import Faults

# spark-vllm-docker's local tags, and what its script pulls for each.
PULLED = {
    "vllm-node": "eugr/spark-vllm:latest",
    "vllm-node-tf5": "eugr/spark-vllm:latest",
    "vllm-node-b12x": "eugr/spark-vllm-b12x:latest",
}
B12X = ("--exp-b12x", "--experimental-b12x")
# With any other, its script builds an image.
STILL_PULLS = ("--tf5", "--pre-tf", "--pre-transformers", *B12X)
IMAGE = re.compile(r"[A-Za-z0-9][\w.:/@-]{0,400}")
SIZES = {"shm_size": "--shm-size", "memory_limit": "--memory"}
# The supervisor starts and removes the container, and we choose how it is given its GPUs.
OURS = "auto_remove restart_policy labels gpu_access_mode accelerator_vendor".split()
# What our containers have anyway, as a pattern for each value. They may lock any amount of memory.
ALREADY_SO = {
    "privileged": "false",
    "gpus": "all",
    "network": "host",
    "ipc": "private|shareable",
    "user": r"\$shell_user",
    "entrypoint": "",
    "security_opt": r"no-new-privileges([:=]true)?",
    "cap_add": "(cap_)?ipc_lock",
    "devices": "/dev/infiniband",
    "ulimit": r"memlock=-1(:-1)?|stack=67108864(:67108864)?|nofile=65535(:65535)?",
}
USE_YOUR_OWN = "Build or find such an image, and name it in the entry's image."


def image(recipe: Mapping[str, Any]) -> str | None:
    name, build = recipe.get("container"), _items(recipe.get("build_args"))
    if recipe.get("builder") not in (None, "", "eugr", "docker-pull") or recipe.get("builder_config"):
        raise Problem("builder builds an image", USE_YOUR_OWN)
    if any(word not in STILL_PULLS for word in build):
        raise Problem("build_args builds an image", USE_YOUR_OWN)
    if recipe.get("containers"):
        raise Problem("containers gives hosts different images", "Name one for all in the entry's image.")
    if not name:
        return None
    if not isinstance(name, str) or not IMAGE.fullmatch(name := name.strip()):
        raise Problem("container is not the name of an image", USE_YOUR_OWN)
    if recipe.get("pull_image"):
        return name
    if local := PULLED.get(name.removesuffix(":latest")):
        return PULLED["vllm-node-b12x"] if any(word in B12X for word in build) else local
    if "/" not in name:
        raise Problem(f"container is {name}, which only its author's machine has", USE_YOUR_OWN)
    return name


def options(settings: Mapping[str, Any], faults: Faults) -> list[str]:
    """From executor_config."""
    found = []
    for key, value in settings.items():
        words = [word.lower() for word in _items(value)]
        if key in OURS or not words:
            continue
        if key in SIZES and (size := re.fullmatch(r"(\d{1,15}[kmg]?)b?", " ".join(words))):
            found.append(f"{SIZES[key]}={size[1]}")
        elif key not in ALREADY_SO or not all(re.fullmatch(ALREADY_SO[key], word) for word in words):
            remedy = "Remove it. The entry's container_options can add mounts and devices that you trust."
            faults.problems.append(Problem(f"executor_config.{key} is not what our containers have", remedy))
    return found


def _items(value: Any) -> list[str]:
    return [str(item) for item in (value if isinstance(value, list) else [value]) if item is not None]
