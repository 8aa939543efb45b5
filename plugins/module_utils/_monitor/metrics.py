"""This host's load, cables, models and jobs, in Prometheus's text format."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from .._compute.contract import Load
from .._llm.published import Model
from .._roce.published import Cable
from .findings import UP_PHASES

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
PREFIX = "meshfleet_"
POINT_STATES = ("done", "failed", "interrupted", "cancelled", "running", "waiting")
HELP = {
    "paused": "1 while the owner has paused this host.",
    "cpus": "The host's CPUs.",
    "cpu_used_ratio": "How busy all CPUs were during the scrape.",
    "memory_bytes": "The host's memory.",
    "memory_used_bytes": "Memory in use, without caches.",
    "temperature_celsius": "The hottest sensor.",
    "gpu_used_ratio": "How busy the GPU is.",
    "gpu_memory_bytes": "The GPU's memory. Unified memory is also in the host's.",
    "gpu_memory_used_bytes": "The GPU's memory in use.",
    "gpu_temperature_celsius": "The GPU's temperature.",
    "disk_size_bytes": "The size of a local file system.",
    "disk_free_bytes": "The room that users have on it.",
    "cable_up": "1 if the fabric's cable in this port has a link.",
    "model_up": "1 if the model takes requests, loaded or not.",
    "model_phase": "1, with the model's phase as a label.",
    "model_active_requests": "Requests that run, or wait for a load.",
    "model_requests_total": "Requests served since the model's unit started.",
    "model_loads_total": "Loads since the model's unit started.",
    "model_failures_total": "Failures since the model's unit started.",
    "job_state": "1, with the job's state as a label.",
    "job_points": "The job's points in each model.",
    "job_remaining_seconds": "An estimate of the job's time left.",
    "source_up": "0 if this source could not be read, so that its metrics are missing.",
}


class Metrics:
    def __init__(self) -> None:
        self._samples: dict[str, dict[str, float]] = {}

    def add(self, metric: str, value: float | None, /, **labels: object) -> None:
        if value is not None:
            pairs = ",".join(f'{label}="{_escaped(str(text))}"' for label, text in labels.items())
            self._samples.setdefault(metric, {})[f"{{{pairs}}}" if pairs else ""] = value + 0

    def text(self) -> str:
        lines = []
        for metric, samples in self._samples.items():
            name, kind = PREFIX + metric, "counter" if metric.endswith("_total") else "gauge"
            lines += [f"# HELP {name} {HELP[metric]}", f"# TYPE {name} {kind}"]
            lines += [f"{name}{labels} {value}" for labels, value in samples.items()]
        return "".join(f"{line}\n" for line in lines)

    def add_load(self, load: Load) -> None:
        self.add("cpus", load.cpus)
        self.add("cpu_used_ratio", _ratio(load.cpu_percent))
        self.add("memory_bytes", load.memory_bytes)
        self.add("memory_used_bytes", load.memory_used_bytes)
        self.add("temperature_celsius", load.hottest.celsius if load.hottest else None)
        for index, gpu in enumerate(load.gpus):
            labels = {"gpu": index, "name": gpu.name}
            self.add("gpu_used_ratio", _ratio(gpu.percent), **labels)
            self.add("gpu_memory_bytes", gpu.memory_bytes, **labels)
            self.add("gpu_memory_used_bytes", gpu.memory_used_bytes, **labels)
            self.add("gpu_temperature_celsius", gpu.celsius, **labels)
        for disk in load.disks:
            self.add("disk_size_bytes", disk.size_bytes, path=disk.path)
            self.add("disk_free_bytes", disk.free_bytes, path=disk.path)

    def add_cables(self, cables: Iterable[Cable]) -> None:
        for cable in cables:
            self.add("cable_up", cable.has_link, port=cable.port)

    def add_models(self, models: Iterable[Model]) -> None:
        for model in models:
            self.add("model_up", model.phase in UP_PHASES, model=model.name)
            self.add("model_phase", 1, model=model.name, phase=model.phase)
            self.add("model_active_requests", model.requests, model=model.name)
            self.add("model_requests_total", model.served, model=model.name)
            self.add("model_loads_total", model.loads, model=model.name)
            self.add("model_failures_total", model.failures, model=model.name)

    def add_jobs(self, jobs: Iterable[Mapping[str, Any]]) -> None:
        """As `meshfleet jobs --json` lists them. Prometheus has the label `job` for itself."""
        for job in jobs:
            labels = {"name": job["name"], "directory": job["directory"]}
            self.add("job_state", 1, **labels, state=job["state"])
            for state in POINT_STATES:
                self.add("job_points", job.get(state), **labels, state=state)
            self.add("job_remaining_seconds", job.get("seconds_left"), **labels)


def _ratio(percent: float | None) -> float | None:
    return None if percent is None else round(percent / 100, 4)


def _escaped(text: str) -> str:
    valid = text.encode(errors="replace").decode()
    return valid.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
