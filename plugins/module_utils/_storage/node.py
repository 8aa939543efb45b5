"""What a host stores: how it reaches the share, and on the server, what that exports to whom."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from .._host import stored
from .._host.host import Host
from .._host.messages import Message
from .._host.stages import Context
from . import layout


@dataclass(frozen=True)
class Node(Message):
    path: str
    # ADDRESS:FOLDER. None for a share that the user mounts.
    remote: str | None
    # loopback, fabric, tailnet, named or existing.
    network: str


@dataclass(frozen=True)
class Client(Message):
    addresses: list[str]
    on_tailnet: bool


@dataclass(frozen=True)
class Export(Message):
    # Its real path.
    folder: str
    # We made it. Otherwise it is the user's storage_source.
    is_ours: bool
    clients: dict[str, Client]

    @property
    def files(self) -> str:
        return f"{self.folder}/{layout.FILES}" if self.is_ours else self.folder

    @property
    def addresses(self) -> list[str]:
        return sorted({address for client in self.clients.values() for address in client.addresses})


def stored_node(host: Host) -> Node | None:
    values = load(host, layout.NODE)
    return Node(**values) if values else None


def stored_export(host: Host) -> Export | None:
    values = load(host, layout.EXPORT_PLAN)
    if not values:
        return None
    return Export(**{**values, "clients": {name: Client(**one) for name, one in values["clients"].items()}})


def load(host: Host, file: str) -> dict[str, Any]:
    return stored.load(host.path(file), version=layout.VERSION)


def store(context: Context, file: str, plan: Node | Export) -> None:
    context.changes.file(context.host.path(file), stored.dump(asdict(plan), version=layout.VERSION))
