"""Host routes to the opposite node, in ip's own words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._host import network
from .._host.host import Host

# ip's JSON names and its words, in the order in which plans give them.
WORDS = {"gateway": "via", "dev": "dev", "prefsrc": "src", "scope": "scope", "metric": "metric"}
# Who added a route, and the state of its link, do not change where it leads.
NOT_SETTINGS = {"dst", "type", "protocol", "flags", "metrics"}


@dataclass(frozen=True)
class Route:
    destination: str
    words: tuple[str, ...]
    kind: str = ""

    @classmethod
    def of(cls, argv: Sequence[str]) -> Route:
        _, _, _, destination, *words = argv
        return cls(destination, tuple(words))

    @property
    def add(self) -> list[str]:
        return ["ip", "route", "add", *self.kind.split(), self.destination, *self.words]

    @property
    def delete(self) -> list[str]:
        return ["ip", "route", "del", *self.add[3:]]

    @property
    def name(self) -> str:
        return f"route to {self.destination}"

    def value(self, key: str) -> str | None:
        return self.words[self.words.index(key) + 1] if key in self.words else None


def to(host: Host, destination: str) -> list[Route]:
    return [_parse(destination, row) for row in network.ip_json(host, "route", "show", "exact", destination)]


def _parse(destination: str, row: dict[str, Any]) -> Route:
    fields = {word: row[key] for key, word in WORDS.items() if key in row}
    fields.update({key: value for key, value in row.items() if key not in {*WORDS, *NOT_SETTINGS}})
    for metrics in row.get("metrics", []):
        fields.update(metrics)
    return Route(
        destination, tuple(str(word) for pair in fields.items() for word in pair), row.get("type", "")
    )
