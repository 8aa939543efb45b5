"""Ray's own exporters on this host, for other subjects."""

from __future__ import annotations

import os
from pathlib import Path
from urllib.parse import urlsplit

from .._host import accounts, http, network
from .._host.host import Host
from . import published
from .layout import Layout

PORTS = {"node": "metrics", "autoscaler": "autoscaler_metrics", "dashboard": "dashboard_metrics"}


def urls(home: Path | None) -> dict[str, str]:
    """It takes an account that may use the cluster, as `read` does."""
    node = Layout(home).stored_node()
    return {
        name: f"http://{node.address}:{node.ports[port]}/metrics"
        for name, port in PORTS.items()
        if node and port in node.ports
    }


def read(url: str, home: Path | None) -> str:
    """They want the cluster's token. Raises OSError if one does not answer."""
    owner, port = os.geteuid() if home else accounts.user_id(published.USER), urlsplit(url).port
    # While Ray is down, any account could listen there for the token.
    if {one.uid for one in network.tcp_sockets(Host(), network.LISTENING) if one.port == port} != {owner}:
        raise ConnectionRefusedError(f"Ray does not listen on port {port}.")
    return http.ask_text(url, key=Layout(home).token_file.read_text().strip(), timeout=10)
