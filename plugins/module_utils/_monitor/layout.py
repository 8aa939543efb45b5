"""Where the monitor keeps things on a host."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from .._host import stored
from .._host.ledger import SYSTEM_STATE
from .node import Node

# Of its stored files, and of what hosts tell each other.
VERSION = 1
SUBJECT, USER, UNIT = "monitor", "meshfleet-monitor", "meshfleet-monitor.service"


@dataclass(frozen=True)
class Layout:
    # The embedded node's meshfleet_home; None for a system service.
    home: Path | None

    @property
    def state(self) -> Path:
        return (self.home or SYSTEM_STATE) / "monitor"

    @property
    def program(self) -> Path:
        return (self.home / "software" if self.home else Path("/opt/meshfleet")) / "monitor/monitor.pyz"

    @property
    def node_file(self) -> Path:
        return self.state / "node.json"

    @property
    def url_file(self) -> Path:
        return self.state / "notify-url"

    @property
    def previous_file(self) -> Path:
        return self.state / "previous.json"

    @property
    def records_file(self) -> Path:
        """In the only folder that the service may write."""
        return self.state / "alerts/records.json"

    def stored_node(self) -> Node | None:
        values = stored.load(self.node_file, version=VERSION)
        return Node.from_stored(values) if values else None
