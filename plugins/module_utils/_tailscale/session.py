"""Ansible's own connection, and the changes that would cut it."""

from __future__ import annotations

import ipaddress
import os
import re
from dataclasses import dataclass
from typing import Any

from .._host.host import Host
from .._host.problem import Problem
from .daemon import Daemon

TAILNET_RANGES = ["100.64.0.0/10", "fd7a:115c:a1e0::/48"]
ELSEWHERE = (
    "Run this once over another address of the host (ansible_host), or make the change at its console."
)


@dataclass(frozen=True)
class Session:
    """Both ends of the SSH connection; empty for a local run."""

    client: str = ""
    server: str = ""

    def comes_from(self, networks: list[str]) -> bool:
        return bool(self.client) and any(
            ipaddress.ip_address(self.client) in ipaddress.ip_network(network) for network in networks
        )

    def runs_over(self, daemon: Daemon) -> bool:
        routed = daemon.peer_routes if daemon.flags["accept-routes"] else []
        return self.server in daemon.addresses or (
            daemon.state == "Running" and self.comes_from([*TAILNET_RANGES, *routed])
        )


def current(host: Host) -> Session:
    """sudo clears SSH_CONNECTION, so look for it among our ancestors."""
    pid = str(os.getpid())
    while pid != "0":
        if found := re.search(r"(?:^|\0)SSH_CONNECTION=(\S+) \d+ (\S+) ", host.read(f"/proc/{pid}/environ")):
            return Session(*(address.partition("%")[0] for address in found.groups()))
        parent = re.search(r"^PPid:\s*(\d+)", host.read(f"/proc/{pid}/status"), re.MULTILINE)
        pid = parent[1] if parent else "0"
    return Session()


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
    if session.runs_over(daemon):
        if "ssh" in changed:
            cutting.append("ssh")
        if "hostname" in changed and reached_as.lower() in (daemon.dns_name, daemon.dns_name.split(".")[0]):
            cutting.append(f"hostname (Ansible reaches the host as {reached_as})")
        if "advertise-routes" in changed and session.server not in daemon.addresses:
            cutting.append(f"advertise-routes (Ansible reaches {session.server} through one)")
    if cutting:
        raise Problem(f"Changing {' or '.join(cutting)} would cut Ansible's connection.", ELSEWHERE)
