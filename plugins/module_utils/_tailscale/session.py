"""The changes to Tailscale that would cut Ansible's own connection."""

from __future__ import annotations

from typing import Any

from .._host.problem import Problem
from .._host.ssh import Session
from .daemon import Daemon

TAILNET_RANGES = ["100.64.0.0/10", "fd7a:115c:a1e0::/48"]
ELSEWHERE = (
    "Run this once over another address of the host (ansible_host), or make the change at its console."
)


def runs_over(session: Session, daemon: Daemon) -> bool:
    routed = daemon.peer_routes if daemon.flags["accept-routes"] else []
    return session.server in daemon.addresses or (
        daemon.state == "Running" and session.comes_from([*TAILNET_RANGES, *routed])
    )


def guard_connecting(session: Session) -> None:
    if session.comes_from(TAILNET_RANGES[:1]):
        raise Problem(
            f"Ansible connects from {session.client}. Tailscale drops packets from {TAILNET_RANGES[0]} "
            "that arrive on other interfaces, so starting it would cut this connection.",
            ELSEWHERE,
        )


def guard_settings(session: Session, daemon: Daemon, changed: dict[str, Any], *, reached_as: str) -> None:
    cutting = []
    if "accept-routes" in changed and session.comes_from(daemon.peer_routes):
        cutting.append(f"accept-routes (a peer advertises a route to {session.client})")
    if runs_over(session, daemon):
        if "ssh" in changed:
            cutting.append("ssh")
        if "hostname" in changed and reached_as.lower() in (daemon.dns_name, daemon.dns_name.split(".")[0]):
            cutting.append(f"hostname (Ansible reaches the host as {reached_as})")
        if "advertise-routes" in changed and session.server not in daemon.addresses:
            cutting.append(f"advertise-routes (Ansible reaches {session.server} through one)")
    if cutting:
        raise Problem(f"Changing {' or '.join(cutting)} would cut Ansible's connection.", ELSEWHERE)
