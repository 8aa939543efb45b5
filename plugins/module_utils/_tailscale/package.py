"""Installing and removing Tailscale."""

from __future__ import annotations

from pathlib import Path

from .._host import packages, systemd
from .._host.changes import Changes
from .._host.host import Host, wait_for
from .._host.problem import Problem
from . import daemon, repository
from .facts import SERVICE
from .node import no_key_problem

# tailscaled makes these, and the package leaves them behind.
DAEMON_FOLDERS = (Path("/var/lib/tailscale"), Path("/var/cache/tailscale"))


def is_needed(host: Host, found: daemon.Daemon) -> bool:
    is_down = found.state in (daemon.NOT_INSTALLED, daemon.DAEMON_DOWN)
    return is_down or not systemd.Unit(host, SERVICE).state().enabled


def install(host: Host, changes: Changes, *, base_url: str, has_key: bool) -> None:
    if not systemd.is_running(host):
        raise Problem("The host does not run systemd.", "Take it out of the group tailnet.")
    if not host.path("/dev/net/tun").exists():
        raise Problem(
            "The host has no /dev/net/tun, without which it cannot reach its own tailnet address.",
            "Run `modprobe tun`; in a container, pass the device in.",
        )
    if daemon.read(host).state == daemon.NOT_INSTALLED:
        if not has_key:
            raise no_key_problem(daemon.NOT_INSTALLED)
        repository.add(host, changes, base_url)
        for folder in DAEMON_FOLDERS:
            if not folder.exists():
                changes.claim(folder)
        packages.install(host, changes, "tailscale", subject="tailscale")
    systemd.Unit(host, SERVICE).ensure_running(changes)
    if not changes.check_mode:
        wait_for(lambda: daemon.read(host).state != daemon.DAEMON_DOWN, 15)


def remove(host: Host, changes: Changes) -> list[str]:
    """Returns warnings."""
    if changes.ledger.names("tailscale_package"):
        systemd.Unit(host, SERVICE).disable(changes)
    warnings = packages.remove_ours(host, changes, subject="tailscale")
    if not warnings:
        for path in (*repository.FILES, *DAEMON_FOLDERS):
            changes.remove(path)
    return warnings
