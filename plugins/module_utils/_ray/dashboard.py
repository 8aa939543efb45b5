"""The paths of the dashboard's HTTP API, and what its answers mean."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

from . import published

CLUSTER_STATUS, JOBS = "/api/cluster_status", "/api/jobs/"
# The most rows that the API returns.
LIMIT = 10_000
# Ray's names for what we report.
RESOURCES = {"cpus": "CPU", "gpus": "GPU", "memory_bytes": "memory"}

Row = dict[str, Any]


def listing(kind: str, state: str, *, detail: bool = False) -> str:
    query = f"limit={LIMIT}&filter_keys=state&filter_predicates=%3D&filter_values={state}"
    return f"/api/v0/{kind}?{query}{'&detail=1' if detail else ''}"


def rows(answer: Any) -> list[Row]:
    return list(answer["data"]["result"]["result"])


def usage(cluster_status: Any) -> Row:
    """For each node, each resource's use and amount. It is up to five seconds old."""
    report = cluster_status["data"].get("clusterStatus") or {}
    return (report.get("loadMetricsReport") or {}).get("usageByNode") or {}


def describe(node: Row, usage: Mapping[str, Any]) -> Row:
    """The fields of a LivingNode."""
    load, labels = usage.get(node["node_id"]) or usage.get(node["node_ip"]), dict(node["labels"])
    total = {name: node["resources_total"].get(key, 0) for name, key in RESOURCES.items()}
    total["cpus"] = published.planned_cpus(node["resources_total"], labels)
    began_paused = labels.pop(published.CPUS_LABEL, None) is not None
    # The API turns the names in the load report into camel case.
    left = {key.lower(): max(0, amount - used) for key, (used, amount) in (load or {}).items()}
    return {
        "name": node["node_name"],
        "address": node["node_ip"],
        "labels": labels,
        "total": total,
        "free": {name: left.get(key.lower(), 0) for name, key in RESOURCES.items()} if load else None,
        "is_paused": published.PAUSED in left if load else began_paused,
    }


def running_jobs(answer: Any) -> list[Row]:
    return [job for job in answer if job["status"] in ("PENDING", "RUNNING")]


def program(entrypoint: str) -> str:
    """The script's name alone: the rest of a command line may hold secrets."""
    words = [PurePosixPath(word).name for word in entrypoint.split() if "=" not in word]
    return next((word for word in words if word.endswith(".py")), words[0] if words else "no command")
