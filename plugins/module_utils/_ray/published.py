"""What a Ray node offers to other subjects."""

from __future__ import annotations

import hashlib
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from .._host import stored

USER, UNIT = "meshfleet-ray", "meshfleet-ray.service"
LABEL_VALUE = r"[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?"
# In a task's home. Teardown removes it, so it is for what can be made again.
CACHE = ".meshfleet-cache"
# In the node's software folder.
SOURCES_FILE = "sources/variables.json"
# A paused node has this resource.
PAUSED = "meshfleet/paused"
# A node that began paused is listed without CPUs, and has their number in this label.
CPUS_LABEL = "meshfleet/cpus"
# In the metadata of a Ray job that runs a batch job.
JOB_NAME = "meshfleet/name"


def planned_cpus(resources: Mapping[str, float], labels: Mapping[str, str]) -> float:
    """From a node's entry in Ray's list, whether or not it is paused."""
    return float(labels[CPUS_LABEL]) if CPUS_LABEL in labels else resources.get("CPU", 0)


def label_for(name: str) -> str:
    """The host's name, or if Ray would refuse that, something like it that is still unique."""
    if re.fullmatch(LABEL_VALUE, name):
        return name
    readable = re.sub(r"[^A-Za-z0-9]+", "-", name)[:50].strip("-")
    return f"{readable}-{hashlib.sha256(name.encode()).hexdigest()[:8]}".lstrip("-")


def uv_program() -> Path:
    """In a task."""
    return _software() / "uv/bin/uv"


def package_variables() -> dict[str, str]:
    """In a task: what points uv at this node's package sources. They may hold passwords."""
    return dict(stored.load(_software() / SOURCES_FILE, version=1).get("variables", {}))


def _software() -> Path:
    """A task runs in SOFTWARE/environments/NAME."""
    return Path(sys.prefix).resolve().parents[1]
