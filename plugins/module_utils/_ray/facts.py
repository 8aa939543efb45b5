"""What the planner needs to know of a host, beyond its hardware."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from typing import Any

from .._firewall import others
from .._host import accounts, network, previous, systemd
from .._host.host import Host
from .._host.problem import Problem
from .._tailscale import daemon as tailscaled
from . import account, service, token
from .layout import Layout
from .node import listening_ports


def gather(
    host: Host, layout: Layout, *, python: str | None, wheelhouse: str | None, users: list[str]
) -> dict[str, Any]:
    node_service = service.for_layout(host, layout)
    stored_node, active = layout.stored_node(), node_service.is_active()
    tailscale = tailscaled.Daemon("") if layout.home else tailscaled.read(host)
    return {
        "addresses": network.addresses(host),
        "tailnet_address": tailscale.ipv4 if tailscale.state == "Running" else None,
        "shm_bytes": shutil.disk_usage(host.path("/dev/shm")).total,
        "foreign_ports": _foreign_ports(host, layout, stored_node if active else None),
        "host_firewall": others.active(host),
        "python_version": _python_version(host, python) if python else None,
        "closed_gpu_devices": [] if layout.home else accounts.closed_gpu_devices(host),
        "node": stored_node,
        "active": active,
        "serving": active and bool(listening_ports(host, layout)),
        "previous_node": previous.node(layout.previous_file),
        "roster": layout.stored_roster() if stored_node and stored_node["is_head"] else {},
        "token_sha256": token.digest(secret) if (secret := token.stored(layout)) else None,
        "log_hint": node_service.log_hint,
        "problems": [problem.as_dict() for problem in _problems(host, layout, wheelhouse, users)],
    }


def _foreign_ports(host: Host, layout: Layout, running: dict[str, Any] | None) -> list[int]:
    service_uid = os.geteuid() if layout.home else (accounts.ids(account.USER) or (None,))[0]
    ports = running["ports"] if running else {}
    # Users' drivers take their ports from the worker range too.
    workers = range(ports.get("first_worker", 0), ports.get("last_worker", -1) + 1)
    return sorted(
        {
            socket.port
            for socket in network.tcp_sockets(host, network.LISTENING)
            if socket.port not in workers
            and not (socket.uid == service_uid and socket.port in ports.values())
        }
    )


def _python_version(host: Host, python: str) -> str | None:
    done = host.run([python, "-c", "import sys; print(*sys.version_info[:2], sep='.')"])
    return done.stdout.strip() if done.ok else None


def _problems(host: Host, layout: Layout, wheelhouse: str | None, users: list[str]) -> list[Problem]:
    problems = []
    if not layout.home and not systemd.is_running(host):
        problems.append(Problem("The host does not run systemd.", "Use it alone, with ray_embedded: true."))
    if wheelhouse and "://" not in wheelhouse and not Path(wheelhouse).expanduser().is_dir():
        problems.append(
            Problem("ray_wheelhouse is not a folder on this host.", "Copy it there, or give a URL.")
        )
    try:
        account.reader_ids(users)
    except Problem as problem:
        problems.append(problem)
    return problems
