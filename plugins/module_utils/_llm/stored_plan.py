"""The model's sizes, the hosts' measurements and the split, as the leader stores them in plan.json."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from .._host.messages import Message


@dataclass(frozen=True)
class Shard(Message):
    """One file of a model. With neither `url` nor `origin`, it is the user's own, and is used in place."""

    # On the leader.
    path: str
    size: int
    url: str | None = None
    # Its path on the controller.
    origin: str | None = None
    # What our copy must have, if that is known.
    sha256: str | None = None

    def as_stored(self) -> dict[str, Any]:
        stored: dict[str, Any] = {"path": self.path, "size": self.size}
        if self.url:
            stored.update(url=self.url, sha256=self.sha256)
        if self.origin:
            stored.update(origin=self.origin)
        return stored


@dataclass(frozen=True)
class Model(Message):
    # Changes with any of its files.
    key: str
    name: str
    # The paths or URLs that llm_model stands for.
    places: list[str]
    shards: list[Shard]
    layer_bytes: list[int]
    embedding_bytes: int
    head_bytes: int
    # The part of the head that is the embedding again.
    tied_bytes: int
    # For one layer.
    cache_bytes_per_token: int
    trained_context: int | None


@dataclass(frozen=True)
class Device(Message):
    name: str
    description: str
    total_bytes: int
    free_bytes: int
    bytes_per_second: float = 0


@dataclass(frozen=True)
class Measurement(Message):
    devices: dict[str, Device]
    # llama.cpp's version, its build, and a digest of the hardware. An estimate has none of them.
    version: str | None = None
    build: str | None = None
    hardware: str | None = None


@dataclass(frozen=True)
class Layers(Message):
    """One stage of the model's pipeline."""

    host: str
    device: str
    start_layer: int
    # Excluded.
    end_layer: int
    weight_bytes: int
    cache_bytes: int
    usable_bytes: int
    # For one token.
    seconds: float


@dataclass(frozen=True)
class StoredPlan(Message):
    model: Model
    measured: dict[str, Measurement]
    # In seconds, by the worker's address.
    round_trips: dict[str, float]
    stages: list[Layers]
    url: str

    @property
    def is_estimate(self) -> bool:
        return not all(measurement.version for measurement in self.measured.values())

    def as_stored(self) -> dict[str, Any]:
        stored = asdict(self)
        stored["model"]["shards"] = [shard.as_stored() for shard in self.model.shards]
        return stored

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> StoredPlan:
        shards = [Shard(**shard) for shard in stored["model"]["shards"]]
        return cls(
            model=Model(**{**stored["model"], "shards": shards}),
            measured={host: _measurement(**values) for host, values in stored["measured"].items()},
            round_trips=stored["round_trips"],
            stages=[Layers(**stage) for stage in stored["stages"]],
            url=stored["url"],
        )


def _measurement(devices: Mapping[str, Any], **others: str) -> Measurement:
    return Measurement({name: Device(**device) for name, device in devices.items()}, **others)
