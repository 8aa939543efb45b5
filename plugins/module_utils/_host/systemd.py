"""systemd units."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from .changes import Changes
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
            remedy=f"Read its log on the host: journalctl -u {self.name}",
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
        if self.state().active and changes.note(self.name, "started", "stopped"):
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


def reload_units(host: Host) -> None:
    host.must(["systemctl", "daemon-reload"], doing="reload systemd", remedy="Read its log: journalctl -b")
