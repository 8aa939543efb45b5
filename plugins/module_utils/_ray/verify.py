"""Running the proof through the launcher, just as a user's script would run."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path
from typing import Any

from .._host import zipapp
from .._host.host import Host
from .._host.problem import Problem
from . import proof, service
from .cluster import Cluster
from .layout import Layout


def prove(host: Host, layout: Layout, *, seconds: int) -> dict[str, Any]:
    known = {"roster": layout.stored_roster(), "log_hint": service.for_layout(host, layout).log_hint}
    try:
        # A driver would retry a dead head for minutes; the API says so at once.
        Cluster(host, layout).nodes()
        return {**known, "nodes": _run_driver(host, layout, seconds), "problem": None}
    except Problem as problem:
        return {**known, "nodes": [], "problem": problem.as_dict()}


def _run_driver(host: Host, layout: Layout, seconds: int) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        program, result = Path(folder, "proof.pyz"), Path(folder, "result.json")
        program.write_bytes(zipapp.build(proof))
        host.must(
            [layout.launcher, "python", program, str(seconds), result],
            doing="run a Ray driver on the head",
            remedy="Run site.yml, then try `meshfleet-run ray status` there.",
            timeout=seconds + 60,
        )
        return list(json.loads(result.read_bytes()))
