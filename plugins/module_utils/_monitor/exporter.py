"""What Prometheus reads: our own metrics, Ray's and the engines', and the list of those."""

from __future__ import annotations

import contextlib
import json
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import parse_qs

from .._compute import load
from .._host import pause
from .._host.host import Host, run_command
from .._host.problem import Problem
from .._host.stamp import command_path
from .._llm import published as llm
from .._ray import published_exporters as ray
from .._roce import published as roce
from .metrics import Metrics
from .node import Node
from .readers import Reader

OWN_PATH, RAY_PATH, ENGINE_PATH, TARGETS_PATH = "/metrics", "/metrics/ray", "/metrics/engine", "/targets"


class Exporter:
    def __init__(self, host: Host, node: Node, home: Path | None) -> None:
        self._host, self._node, self._one_scrape = host, node, threading.Lock()
        user = None if home else node.login_user
        self._jobs = Reader(user, partial(_jobs, home)) if node.has_jobs else None
        self._ray = {name: Reader(user, partial(ray.read, url, home)) for name, url in node.exporters.items()}

    def own(self) -> str:
        metrics = Metrics()
        metrics.add("paused", pause.is_paused())
        sources: dict[str, Callable[[], None]] = {
            "load": lambda: metrics.add_load(load.measure(self._host, nvidia_seconds=2)),
            "cables": lambda: metrics.add_cables(roce.cables(self._host)),
            "models": lambda: metrics.add_models(llm.models()),
        }
        if jobs := self._jobs:
            sources["jobs"] = lambda: metrics.add_jobs(json.loads(jobs.read())["jobs"])
        with self._one_scrape:
            for source, add in sources.items():
                try:
                    add()
                    metrics.add("source_up", 1, source=source)
                except (OSError, ValueError, KeyError, Problem):
                    metrics.add("source_up", 0, source=source)
        return metrics.text()

    def borrowed(self, path: str, query: str) -> str | None:
        """Only a name is taken from the request. None if that exporter does not answer."""
        name = parse_qs(query).get("name", [""])[0]
        with contextlib.suppress(OSError, ValueError, KeyError, Problem):
            if path == ENGINE_PATH:
                return llm.metrics({model.name: model.slug for model in llm.models()}[name])
            return self._ray[name].read()
        return None

    def targets(self) -> str:
        """For Prometheus's HTTP discovery, so that a new model needs no new configuration."""
        found = [(RAY_PATH, name, {"exporter": f"ray_{name}"}) for name in self._node.exporters]
        with contextlib.suppress(OSError, Problem):
            models = llm.models()
            found += [(ENGINE_PATH, one.name, {"exporter": "engine", "model": one.name}) for one in models]
        groups = [
            {
                "targets": [self._node.metrics_target],
                "labels": {
                    "__metrics_path__": path,
                    "__param_name": name,
                    "host": self._node.own.name,
                    **more,
                },
            }
            for path, name, more in found
        ]
        return json.dumps(groups)


def _jobs(home: Path | None) -> str:
    return run_command([command_path(home), "jobs", "--json"], timeout=60).stdout
