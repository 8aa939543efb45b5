"""systemd units."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import accounts
from .changes import MANAGED, Changes
from .host import Host

UNIT_FOLDER = "/etc/systemd/system"


def is_running(host: Host) -> bool:
    return host.path("/run/systemd/system").is_dir()


@dataclass(frozen=True)
class UnitState:
    loaded: bool
    active: bool
    enabled: bool
    stale: bool


@dataclass(frozen=True)
class Unit:
    host: Host
    name: str

    @property
    def file(self) -> Path:
        return self.host.path(UNIT_FOLDER) / self.name

    @property
    def log_hint(self) -> str:
        return f"journalctl -u {self.name}"

    def is_active(self) -> bool:
        return self.state().active

    def state(self) -> UnitState:
        shown = self.host.run(
            [
                "systemctl",
                "show",
                "--property=LoadState,ActiveState,UnitFileState,NeedDaemonReload",
                self.name,
            ]
        )
        fields = dict(line.split("=", 1) for line in shown.stdout.splitlines() if "=" in line)
        return UnitState(
            loaded=fields.get("LoadState") == "loaded",
            active=fields.get("ActiveState") in ("active", "activating", "reloading"),
            enabled=fields.get("UnitFileState") == "enabled",
            stale=fields.get("NeedDaemonReload") == "yes",
        )

    def control(self, verb: str) -> None:
        self.host.must(
            ["systemctl", verb, self.name],
            doing=f"{verb} {self.name}",
            remedy=f"Read its log on the host: {self.log_hint}",
        )

    def ensure_running(self, changes: Changes) -> None:
        state = self.state()
        if state.stale and not changes.check_mode:
            reload_units(self.host)
        if not state.enabled and changes.note(self.name, "disabled", "enabled"):
            self.control("enable")
        if not state.active and changes.note(self.name, "stopped", "started"):
            self.control("start")

    def ensure_stopped(self, changes: Changes) -> None:
        if self.is_active() and changes.note(self.name, "started", "stopped"):
            self.control("stop")

    def disable(self, changes: Changes) -> None:
        self.ensure_stopped(changes)
        if self.state().enabled and changes.note(self.name, "enabled", "disabled"):
            self.control("disable")

    def remove(self, changes: Changes) -> None:
        if changes.owns(self.file):
            self.disable(changes)
            if changes.remove(self.file) and not changes.check_mode:
                reload_units(self.host)
                self.host.run(["systemctl", "reset-failed", self.name])


def service_text(
    host: Host,
    description: str,
    command: str,
    *,
    user: str | None = None,
    requires: Sequence[str] = (),
    after: Sequence[str] = (),
    restart_seconds: int = 3,
    options: str = "",
    comment: str = "",
) -> str:
    """A unit that starts at boot and always restarts. A `user` gets the GPUs. `options` end [Service]."""
    lines = [f"# {MANAGED}"]
    if comment:
        lines.append(f"# {comment}")
    lines += ["[Unit]", f"Description={description}"]
    if requires:
        lines.append(f"Requires={' '.join(requires)}")
    lines += [f"After={' '.join([*requires, 'network.target', *after])}", "StartLimitIntervalSec=0"]
    lines += ["", "[Service]"]
    if user:
        # No NoNewPrivileges=: CUDA makes its device nodes through a setuid helper.
        lines += [f"User={user}", f"SupplementaryGroups={' '.join(accounts.gpu_groups(host))}"]
    lines += [f"ExecStart={command}", "Restart=always", f"RestartSec={restart_seconds}"]
    return "\n".join([*lines, *options.splitlines(), "", "[Install]", "WantedBy=multi-user.target", ""])


def reload_units(host: Host) -> None:
    host.must(["systemctl", "daemon-reload"], doing="reload systemd", remedy="Read its log: journalctl -b")
