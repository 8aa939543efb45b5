"""What a host's agent is to do, and how far it is. Both are files, which last only as long as the agent."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..._host.messages import Message


@dataclass(frozen=True)
class Link(Message):
    """The way to another host's agent."""

    host: str
    address: str
    port: int
    own_address: str
    # What to do if it cannot be reached.
    remedy: str = "Check that host and the network."


@dataclass(frozen=True)
class Item(Message):
    """A model's file, or an image's archive, as one host is to have it."""

    # The same on all hosts.
    name: str
    path: str
    size: int
    # What the user knows it as: its URL, its original's path, or its image.
    source: str
    sha256: str | None = None
    git_sha1: str | None = None
    # Of the user's own file, on its host.
    stamp: str | None = None
    # It is an archive of the image `source`.
    is_image: bool = False
    # Where it comes from: each link in turn, and then the hub.
    links: list[Link] = field(default_factory=list)
    from_hub: bool = False

    @property
    def is_checkable(self) -> bool:
        return bool(self.sha256 or self.git_sha1)


@dataclass(frozen=True)
class Job(Message):
    # Checked files, which it only passes on.
    held: list[Item] = field(default_factory=list)
    wanted: list[Item] = field(default_factory=list)
    # The hosts that may ask it: their addresses, by the address of its own that they ask.
    clients: dict[str, list[str]] = field(default_factory=dict)
    port: int = 0
    # The agents of one run show it to one another. It opens nothing once they have ended.
    key: str = field(default="", repr=False)
    # Seconds of silence after which another agent counts as gone.
    timeout: float = 60
    runtime: str | None = None
    # An image to pull.
    pull: str | None = None

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Job:
        items: dict[str, Any] = {
            kind: [Item(**{**one, "links": [Link(**link) for link in one["links"]]}) for one in values[kind]]
            for kind in ("held", "wanted")
        }
        return cls(**{**values, **items})


@dataclass(frozen=True)
class Progress(Message):
    is_done: bool = False
    received_bytes: int = 0
    # Such as "from spark1".
    activity: str = ""
    # Each is a cause and a remedy.
    problems: list[list[str]] = field(default_factory=list)
