"""The model's sizes, the hosts' measurements and the split, as the leader stores them in plan.json."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from .._host.messages import Message
from .supply.shard import Shard as Shard

# Version 1 lacks a model's shape and projector, and the stages' buffers and extras.
VERSION = 2


@dataclass(frozen=True)
class Layer(Message):
    # Of its weights, for one token.
    read_bytes: int
    # For each token of the context, or of the window if it has one.
    cache_bytes: int
    has_window: bool = False
    # For each request.
    state_bytes: int = 0
    # For each token that is being computed.
    work_bytes: int = 0


@dataclass(frozen=True)
class Shape(Message):
    """What decides the memory that a model takes beside its weights."""

    layers: list[Layer]
    # They follow the others, and are not loaded.
    skipped_layers: int = 0
    # The numbers for one token: in its embedding, between layers, of an image, and in all layers' own inputs.
    width: int = 0
    carried_width: int = 0
    input_width: int = 0
    per_layer_width: int = 0
    vocabulary: int = 0
    embedding_type: str = "F16"
    # In tokens.
    window: int = 0
    # Of sparse attention's indexer.
    indexer_heads: int = 0
    # How a model for embeddings makes one of many tokens.
    pooling: str | None = None
    has_mamba: bool = False
    is_encoder: bool = False
    is_causal: bool = True
    is_known: bool = True


@dataclass(frozen=True)
class Projector(Message):
    # Changes with its file.
    key: str
    place: str
    shard: Shard
    # Its weights and its compute buffer.
    size: int
    # By the user. Otherwise it was found beside the model.
    is_named: bool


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
    # For the layer with the largest cache.
    cache_bytes_per_token: int
    trained_context: int | None
    shape: Shape | None = None
    projector: Projector | None = None
    # The user's choice when it was read: a projector's place, or whether to look for one.
    wanted_projector: str | bool = True
    # Those beside it that may or may not be its own.
    other_projectors: list[str] = field(default_factory=list)

    @property
    def files(self) -> list[Shard]:
        return [*self.shards, self.projector.shard] if self.projector else self.shards

    @property
    def gives_embeddings(self) -> bool:
        """It was made for that, and not to generate text."""
        return bool(self.shape and (self.shape.is_encoder or self.shape.pooling))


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
class Extra(Message):
    """Something that the leader holds beside layers."""

    device: str
    what: str
    size: int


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
    # Those in the leader's RAM are among the extras.
    buffer_bytes: int = 0
    # The last stage lists them.
    extras: list[Extra] = field(default_factory=list)

    @property
    def size(self) -> int:
        return self.weight_bytes + self.cache_bytes + self.buffer_bytes


@dataclass(frozen=True)
class StoredPlan(Message):
    model: Model
    measured: dict[str, Measurement]
    # In seconds, by the worker's address.
    round_trips: dict[str, float]
    stages: list[Layers]

    @property
    def is_estimate(self) -> bool:
        return not all(measurement.version for measurement in self.measured.values())

    def as_stored(self) -> dict[str, Any]:
        stored = asdict(self)
        stored["model"]["shards"] = [shard.as_stored() for shard in self.model.shards]
        return stored

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> StoredPlan:
        return cls(
            model=_model(**stored["model"]),
            measured={host: _measurement(**values) for host, values in stored["measured"].items()},
            round_trips=stored["round_trips"],
            stages=[_stage(**stage) for stage in stored["stages"]],
        )


def _model(shards: list[Any], shape: Any = None, projector: Any = None, **others: Any) -> Model:
    if shape:
        shape = Shape(**{**shape, "layers": [Layer(**layer) for layer in shape["layers"]]})
    if projector:
        projector = Projector(**{**projector, "shard": Shard(**projector["shard"])})
    return Model(shards=[Shard(**shard) for shard in shards], shape=shape, projector=projector, **others)


def _stage(extras: Iterable[Any] = (), **others: Any) -> Layers:
    return Layers(extras=[Extra(**extra) for extra in extras], **others)


def _measurement(devices: Mapping[str, Any], **others: str) -> Measurement:
    return Measurement({name: Device(**device) for name, device in devices.items()}, **others)
