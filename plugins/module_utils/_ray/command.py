"""A planned node as Ray's command line and environment."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .._host.host import SYSTEM_PATH
from .._host.network import LOOPBACK
from .layout import Layout
from .node import Node
from .proxies import FLEET_ADDRESSES

TAILNET_RANGE = "100.64.0.0/10"
# A variable holds 128 KiB at most, and clients search no_proxy for every request.
MOST_MEMBERS = 256
# Ray picks each of these at random unless told.
PORT_FLAGS = {
    "node_manager": "node-manager-port",
    "object_manager": "object-manager-port",
    "agent_http": "dashboard-agent-listen-port",
    "agent_grpc": "dashboard-agent-grpc-port",
    "runtime_env_agent": "runtime-env-agent-port",
    "metrics": "metrics-export-port",
    "first_worker": "min-worker-port",
    "last_worker": "max-worker-port",
    "gcs": "port",
    "dashboard": "dashboard-port",
    "client_server": "ray-client-server-port",
}
PORT_VARIABLES = {
    "autoscaler_metrics": "AUTOSCALER_METRIC_PORT",
    "dashboard_metrics": "DASHBOARD_METRIC_PORT",
}


def describe(node: Node, layout: Layout, environment: Path) -> dict[str, Any]:
    """What the runner reads."""
    client = {"RAY_ADDRESS": f"{node.head_address}:{node.head_port}"}
    if node.dashboard_url:
        client["RAY_API_SERVER_ADDRESS"] = node.dashboard_url
    programs = layout.plain_path(environment) / "bin"
    return {
        "node": asdict(node),
        "argv": [str(programs / "python"), str(programs / "ray"), "start", "--block", *_flags(node, layout)],
        # An embedded node's command line is the same for every environment.
        "software": str(environment),
        "temp": str(layout.temp),
        "environment": _shared_environment(node, layout),
        "client_environment": client,
        "service_environment": {
            "HOME": str(layout.work),
            "PATH": f"{programs}:{SYSTEM_PATH}",
            "LANG": "C.UTF-8",
            # Open logs cannot be pruned, and by default Ray lets each grow to 3 GiB with its backups.
            "RAY_ROTATION_MAX_BYTES": str(64 << 20),
            "RAY_ROTATION_BACKUP_COUNT": "1",
            **{name: str(node.ports[port]) for port, name in PORT_VARIABLES.items() if port in node.ports},
            # A model loaded into unified memory fills the host, and at Ray's 95% its loader is killed.
            **({"RAY_memory_usage_threshold": "0.99"} if node.gpus.unified else {}),
        },
    }


def fleet_addresses(node: Node, members: list[str]) -> str:
    """What must bypass a proxy. Python's own HTTP client knows no networks, so addresses are named too."""
    addresses = ["localhost", LOOPBACK, node.head_address, node.address, *members[:MOST_MEMBERS]]
    if node.on_tailnet:
        addresses.append(TAILNET_RANGE)
    return ",".join(dict.fromkeys(addresses))


def _flags(node: Node, layout: Layout) -> list[str]:
    flags = {
        "node-ip-address": node.address,
        "node-name": node.name,
        "num-cpus": node.cpus,
        "num-gpus": node.gpus.count,
        "memory": node.memory_bytes,
        "object-store-memory": node.object_store_bytes,
        "labels": ",".join(f"{key}={value}" for key, value in sorted(node.labels.items())),
        "resources": json.dumps(node.resources, sort_keys=True),
        "temp-dir": layout.temp,
        **{flag: node.ports[port] for port, flag in PORT_FLAGS.items() if port in node.ports},
    }
    if node.is_head:
        role = ["--head", "--include-dashboard=true", f"--dashboard-host={node.dashboard_host}"]
    else:
        role = [f"--address={node.head_address}:{node.head_port}"]
    return [*role, *(f"--{flag}={value}" for flag, value in flags.items())]


def _shared_environment(node: Node, layout: Layout) -> dict[str, str]:
    environment = {
        FLEET_ADDRESSES: fleet_addresses(node, []),
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN_PATH": str(layout.token_file),
        # Distributions ship different patch releases of one Python.
        "RAY_DEFAULT_PYTHON_VERSION_MATCH_LEVEL": "minor",
        "RAY_USAGE_STATS_ENABLED": "0",
        # Otherwise the head still posts one report, to say that reports are off.
        "RAY_USAGE_STATS_REPORT_URL": "",
    }
    if node.address == LOOPBACK:
        # Otherwise Ray swaps loopback for the outward address, and listens everywhere.
        environment["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    return environment
