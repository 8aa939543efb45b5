"""Where one model keeps things on a host."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._host import stored
from . import layout
from .node import VERSION, Node, Nodes, node_from_stored

# The slug of the one model of `llm_model`.
SHORT_FORM = ""


@dataclass(frozen=True)
class Place:
    # The model's name, as far as that can stand in a path.
    slug: str

    @property
    def name(self) -> str:
        """Of its unit, its runtime folder and its container."""
        return f"meshfleet-llm-{self.slug}" if self.slug else "meshfleet-llm"

    @property
    def unit(self) -> str:
        return f"{self.name}.service"

    @property
    def log_hint(self) -> str:
        return f"journalctl -u {self.name}"

    @property
    def folder(self) -> Path:
        return layout.SERVED / self.slug if self.slug else layout.STATE

    @property
    def node(self) -> Path:
        return self.folder / "node.json"

    @property
    def record(self) -> Path:
        return self.folder / "record.json"

    @property
    def plan(self) -> Path:
        return self.folder / "plan.json"

    @property
    def previous(self) -> Path:
        return self.folder / "previous.json"

    @property
    def sources(self) -> Path:
        """A link to each of the model's files."""
        return self.folder / "sources"

    @property
    def tensors(self) -> Path:
        return self.folder / "tensors"

    @property
    def cache(self) -> Path:
        """The engine's home, with what it compiles."""
        return self.folder / "cache"

    @property
    def locks(self) -> Path:
        return self.folder / "locks"

    @property
    def runtime(self) -> Path:
        """It exists while the unit runs."""
        return layout.RUN / self.name

    @property
    def weights(self) -> Path:
        """Where the unit sees the model's files."""
        return self.runtime / "model"

    @property
    def loaded(self) -> Path:
        """What llama.cpp has loaded where."""
        return self.runtime / "loaded.json"

    @property
    def metrics(self) -> Path:
        """The engine's /metrics of a moment ago. Its port is closed to other accounts."""
        return self.runtime / "metrics.txt"

    def node_document(self) -> dict[str, Any]:
        return stored.load(self.node, version=VERSION, oldest=1)

    def stored_node(self) -> Node | None:
        return node_from_stored(found) if (found := self.node_document()) else None


def of_node_file(file: Path) -> Place:
    return Place(SHORT_FORM if file.parent == layout.STATE else file.parent.name)


def stored_nodes() -> Nodes:
    slugs = [SHORT_FORM, *sorted(folder.name for folder in layout.SERVED.glob("*"))]
    return {slug: node for slug in slugs if (node := Place(slug).stored_node())}
