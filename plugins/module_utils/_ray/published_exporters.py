"""Ray's own exporters on this host, for other subjects. It takes root, or the embedded node's user."""

from __future__ import annotations

from pathlib import Path

from .layout import Layout

PORTS = {"node": "metrics", "autoscaler": "autoscaler_metrics", "dashboard": "dashboard_metrics"}


def urls(home: Path | None) -> dict[str, str]:
    node = Layout(home).stored_node()
    return {
        name: f"http://{node.address}:{node.ports[port]}/metrics"
        for name, port in PORTS.items()
        if node and port in node.ports
    }
