"""What a Ray node offers to other subjects."""

from __future__ import annotations

import hashlib
import re
import sys
from pathlib import Path

from .._host import stored

USER, UNIT = "meshfleet-ray", "meshfleet-ray.service"
LABEL_VALUE = r"[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?"
# In a task's home. Teardown removes it, so it is for what can be made again.
CACHE = ".meshfleet-cache"
# In the node's software folder.
SOURCES_FILE = "sources/variables.json"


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
