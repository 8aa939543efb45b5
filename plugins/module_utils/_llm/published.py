"""The models on this host, for other subjects and the command. None of it needs root, or asks an engine."""

from __future__ import annotations

from dataclasses import asdict, dataclass

from .._host.host import read_text
from . import layout, state
from .node import CPU, Head, Node
from .place import Place, stored_nodes
from .state import State

USER = layout.USER


@dataclass(frozen=True)
class Rank:
    """A model's part on this host."""

    name: str
    slug: str
    # As the inventory names them.
    host: str
    head: str | None
    phase: str
    # Of each GPU and of the RAM, whenever it is loaded. A GPU's part of unified memory counts in both.
    memory_bytes: int
    gpu_memory_bytes: int
    holds_memory: bool
    unit: str


@dataclass(frozen=True)
class Model:
    """One whose head is this host. The fields from `phase` on are those of its `State`."""

    name: str
    slug: str
    engine: str
    task: str
    # The head is first.
    hosts: list[str]
    phase: str
    reason: str
    requests: int
    loads: int
    failures: int
    served: int
    requests_per_second: float | None
    tokens_per_second: float | None


def models() -> list[Model]:
    return [
        Model(node.name, slug, node.engine, node.task, [node.host, *node.workers], **asdict(_state(slug)))
        for slug, node in stored_nodes().items()
        if isinstance(node, Head)
    ]


def ranks() -> list[Rank]:
    return [_rank(slug, node) for slug, node in stored_nodes().items()]


def metrics(slug: str) -> str:
    """The engine's own, at most a quarter of a minute old. Nothing while it is not loaded."""
    text = read_text(Place(slug).metrics)
    return f"{text}\n" if text else ""


def _state(slug: str) -> State:
    """A unit's runtime folder goes when it stops."""
    return state.read(Place(slug)) or State()


def _rank(slug: str, node: Node) -> Rank:
    found = _state(slug)
    return Rank(
        name=node.name,
        slug=slug,
        host=node.host,
        head=node.host if isinstance(node, Head) else node.head,
        phase=found.phase,
        memory_bytes=node.held.get(CPU, 0),
        gpu_memory_bytes=sum(size for device, size in node.held.items() if device != CPU),
        holds_memory=found.holds_memory,
        unit=Place(slug).unit,
    )
