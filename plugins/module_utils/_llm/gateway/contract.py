"""The one address of all models, as the leader stores it in gateway.json."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..._host.messages import Message

UNIT = "meshfleet-haproxy.service"


@dataclass(frozen=True)
class Route(Message):
    # In the API.
    name: str
    task: str
    # The model's head, and where its supervisor takes requests.
    host: str
    address: str
    port: int
    # As the only model, it gets the paths outside /v1/ too.
    takes_all_paths: bool


@dataclass(frozen=True)
class Gateway(Message):
    # It listens on loopback too.
    address: str
    port: int
    # By slug.
    routes: dict[str, Route]

    @property
    def url(self) -> str:
        return f"http://{self.address}:{self.port}"

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Gateway:
        routes = {slug: Route(**route) for slug, route in stored["routes"].items()}
        return cls(stored["address"], stored["port"], routes)
