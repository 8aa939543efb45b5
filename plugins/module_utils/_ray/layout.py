"""Where a Ray node keeps things."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from .._host import stored
from .._host.ledger import SYSTEM_STATE
from . import published
from .node import Node, Roster

# Of each of its stored files.
VERSION = 1
UNIT = published.UNIT
# Ray drains for up to 30 s after SIGTERM.
STOP_SECONDS = 45
# While this file is in the state folder, the node does not start again.
DRAINED = "drained"
# This file is in the temporary folder while a pause is in force on the node.
HELD = "held"
VITAL_PORTS = ("gcs", "node_manager")


@dataclass(frozen=True)
class Layout:
    # The embedded node's meshfleet_home; None for a system service.
    home: Path | None

    @property
    def state(self) -> Path:
        """Closed to other users: Ray makes its sockets and logs world-writable."""
        return (self.home or SYSTEM_STATE) / "ray"

    @property
    def software(self) -> Path:
        return self.home / "software/ray" if self.home else Path("/opt/meshfleet/ray")

    @property
    def launcher(self) -> Path:
        return (self.home or Path("/usr/local")) / "bin/meshfleet-run"

    @property
    def temp(self) -> Path:
        """Ray's sockets need this under 44 bytes, which a home may not be."""
        if not self.home:
            return self.state / "tmp"
        digest = hashlib.sha256(f"{os.geteuid()} {self.home}".encode()).hexdigest()
        return Path(f"/tmp/meshfleet-{digest[:12]}/ray")

    def plain_path(self, environment: Path) -> Path:
        """Ray passes its own path through a shell unquoted, so an embedded node runs by way of a link."""
        return self.temp.parent / "environment" if self.home else environment

    @property
    def work(self) -> Path:
        """The service's home and the working folder of tasks, so it may hold users' data."""
        return self.state / "work"

    @property
    def runner(self) -> Path:
        return self.software / "node.pyz"

    @property
    def sources_file(self) -> Path:
        """Where packages for a runtime_env come from."""
        return self.software / published.SOURCES_FILE

    @property
    def empty_index(self) -> Path:
        """uv has no variable for --no-index, so this stands in for one beside a wheelhouse."""
        return self.sources_file.with_name("empty-index")

    @property
    def node_file(self) -> Path:
        return self.state / "node.json"

    @property
    def environment_file(self) -> Path:
        return self.state / "environment.json"

    @property
    def roster_file(self) -> Path:
        return self.state / "roster.json"

    @property
    def previous_file(self) -> Path:
        """What the node ran on before a change, until the cluster has come up with that change."""
        return self.state / "previous.json"

    @property
    def token_file(self) -> Path:
        return self.state / "token"

    def run_command(self, environment: Path, verb: str) -> list[str]:
        return [str(environment / "bin/python"), "-I", str(self.runner), str(self.state), verb]

    def stored_node(self) -> Node | None:
        values = stored.load(self.node_file, version=VERSION).get("node")
        return Node.from_stored(values) if values else None

    def stored_environment(self) -> Path:
        return Path(stored.load(self.node_file, version=VERSION)["software"])

    def stored_temp(self) -> Path:
        return Path(stored.load(self.node_file, version=VERSION)["temp"])

    def stored_roster(self) -> Roster:
        return Roster(**stored.load(self.roster_file, version=VERSION))
