"""A node's state as Ansible facts."""

from __future__ import annotations

from typing import Any

from .._host import ssh
from .._host.host import Host
from .._host.systemd import Unit
from . import daemon, session

SERVICE = "tailscaled.service"


def gather(host: Host, found: daemon.Daemon) -> dict[str, Any]:
    return {
        "state": found.state,
        "starts_at_boot": Unit(host, SERVICE).state().enabled,
        "version": found.status.get("Version"),
        "ipv4": found.ipv4,
        "addresses": found.addresses,
        "dns_name": found.dns_name or None,
        "online": found.node.get("Online", False),
        "tags": found.granted_tags,
        "key_expiry": found.node.get("KeyExpiry"),
        "login_server": found.login_server if found.prefs else None,
        "settings": found.flags if found.prefs else {},
        "carries_ansible": session.runs_over(ssh.current(host), found),
    }
