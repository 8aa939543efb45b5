"""Each node's real load, and who has reserved what there, as the dashboard tells those with the token."""

from __future__ import annotations

import http.client
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from .._compute import nvidia
from .._compute.contract import Disk, GpuLoad, Load, Sensor
from .._host import http as web
from .._host.problem import Problem
from .._host.threads import answers_within
from . import dashboard, published, token
from .dashboard import RESOURCES, Row
from .layout import Layout
from .node import Node

ANSWER_SECONDS = 4
PATHS = {
    "nodes": dashboard.listing("nodes", "ALIVE"),
    "status": dashboard.CLUSTER_STATUS,
    "figures": "/nodes?view=summary",
    "jobs": dashboard.JOBS,
    "tasks": dashboard.listing("tasks", "RUNNING", detail=True),
    "actors": dashboard.listing("actors", "ALIVE", detail=True),
    "groups": dashboard.listing("placement_groups", "CREATED", detail=True),
}


def ask(layout: Layout, node: Node) -> dict[str, Any]:
    """The answers to all PATHS."""
    if not node.dashboard_url:
        raise Problem("Ray's dashboard is open only to its head.", "Run this there, or on your controller.")
    key = token.stored(layout)

    def get(name: str) -> Any:
        return web.ask(f"{node.dashboard_url}{PATHS[name]}", key=key, timeout=ANSWER_SECONDS)

    try:
        return answers_within(None, get, PATHS)
    except (OSError, ValueError, http.client.HTTPException) as error:
        cause = f"Ray's head does not answer at {node.dashboard_url}: {error}."
        raise Problem(cause, "Wake it, or run status.yml.") from None


def hosts(answers: Mapping[str, Any]) -> dict[str, Row]:
    """By name: `is_paused`, what it `offers`, its `load` if Ray has measured that, and what is `reserved`."""
    usage, found = dashboard.usage(answers["status"]), {}
    figures = {one["raylet"]["nodeId"]: one for one in answers["figures"]["data"]["summary"] if "cpu" in one}
    reserved = _reservations(answers)
    for row in dashboard.rows(answers["nodes"]):
        node, measured = dashboard.describe(row, usage), figures.get(row["node_id"])
        found[node["name"]] = {
            "is_paused": node["is_paused"],
            "offers": node["total"],
            "load": measured and asdict(_load(measured, node["labels"].get("meshfleet/accelerator", ""))),
            "reserved": list(reserved.get(row["node_id"], {}).values()),
        }
    return found


def _reservations(answers: Mapping[str, Any]) -> dict[str, dict[str, Row]]:
    """By node and job."""
    running = {job["job_id"]: job for job in dashboard.running_jobs(answers["jobs"])}
    found: dict[str, dict[str, Row]] = {}
    for node_id, row, amounts in _holdings(answers):
        job_id = row.get("job_id") or row.get("creator_job_id", "")
        if job_id in running:
            key, owner = job_id, _owner(running[job_id])
        elif row.get("is_detached"):
            name = row["name"] or row.get("class_name") or "without a name"
            key, owner = name, {"kind": "detached in Ray", "name": name}
        else:
            continue
        # What runs inside a placement group has other names for them, and so is not counted twice.
        if any(amounts.get(name) for name in RESOURCES.values()):
            total = found.setdefault(node_id, {}).setdefault(key, {**owner, **dict.fromkeys(RESOURCES, 0)})
            for ours, theirs in RESOURCES.items():
                total[ours] = round(total[ours] + amounts.get(theirs, 0), 4)
    return found


def _holdings(answers: Mapping[str, Any]) -> Iterator[tuple[str, Row, Row]]:
    """An actor's tasks run on its share."""
    tasks = [task for task in dashboard.rows(answers["tasks"]) if task["type"] == "NORMAL_TASK"]
    for row in (*tasks, *dashboard.rows(answers["actors"])):
        yield row["node_id"], row, row["required_resources"] or {}
    for row in dashboard.rows(answers["groups"]):
        yield from ((bundle["node_id"], row, bundle["unit_resources"]) for bundle in row["bundles"])


def _owner(job: Row) -> Row:
    if name := (job.get("metadata") or {}).get(published.JOB_NAME):
        return {"kind": "batch job", "name": name}
    name = f"{dashboard.program(job['entrypoint'])} ({job['submission_id'] or job['job_id']})"
    return {"kind": "Ray job", "name": name}


def _load(figures: Row, kind: str) -> Load:
    """Ray reads no sensor but the GPUs', and no disk but / and its own."""
    total, available = figures["mem"][:2]
    gpus = []
    for gpu in figures.get("gpus") or []:
        unified = bool(nvidia.UNIFIED.search(gpu["name"]))
        size, used = (int(gpu.get(key) or 0) << 20 for key in ("memoryTotal", "memoryUsed"))
        if unified:
            size, used = total, total - available
        percent, celsius = gpu.get("utilizationGpu"), gpu.get("temperatureC")
        gpus.append(
            GpuLoad(kind, gpu["name"], percent, size or None, used if size else None, unified, celsius)
        )
    sensors = (Sensor(gpu.name, gpu.celsius) for gpu in gpus if gpu.celsius)
    root = (figures.get("disk") or {}).get("/")
    disks = [Disk("/", root["used"] + root["free"], root["free"])] if root else []
    hottest = max(sensors, key=lambda sensor: sensor.celsius, default=None)
    return Load(figures["cpus"][0], figures["cpu"], total, total - available, gpus, hottest, disks)
