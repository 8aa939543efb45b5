"""What an engine is given to plan one model, and what it returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ...module_utils._host.network import LOOPBACK
from ...module_utils._llm.contract import Measured, Part
from ...module_utils._llm.environments import Environment
from ...module_utils._llm.node import Checks, Front, Head, Peer
from ...module_utils._llm.place import Place
from ...module_utils._llm.record import Record
from ...module_utils._llm.stored_plan import Model, StoredPlan
from ...module_utils._llm.supply.contract import Snapshot
from ...module_utils._llm.supply.shard import Shard
from . import links
from .engines.base import Probe
from .entries import Entry
from .member import Member

# Each model has this many ports on each of its hosts, from llm_rpc_port on.
PORTS_A_MODEL = 10
# A load that takes this long has failed, unless llm_start_timeout allows more.
LEAST_LOAD_TIMEOUT = 7200
# Bytes, by host and pool.
Memory = dict[str, dict[str, int]]


@dataclass(frozen=True)
class Order:
    entry: Entry
    model: Model | Snapshot
    # As the entry lists them.
    members: list[Member]
    leader: Member
    slot: int
    # Of the running model.
    record: Record | None
    # Of the other llama.cpp models, whose measurements of a host hold for this one too.
    other_plans: list[StoredPlan]
    # The checksum of llama.cpp's source.
    source: str
    check_mode: bool
    # What this run has measured, by host, and the image that it has pinned.
    fresh: Mapping[str, Measured] = field(default_factory=dict)
    pulled: str | None = None

    @property
    def place(self) -> Place:
        return Place(self.entry.slug)

    @property
    def task(self) -> str:
        gives_embeddings = isinstance(self.model, Model) and self.model.gives_embeddings
        return self.entry.task or ("embedding" if gives_embeddings else "generate")

    def port(self, member: Member, offset: int = 0) -> int:
        return member.settings.rpc_port + self.slot * PORTS_A_MODEL + offset

    def environment(self, member: Member) -> dict[str, str]:
        return {**member.settings.setup.environment, **self.entry.environment}

    def front(self, head: Member) -> Front:
        if head.name == self.leader.name:
            return Front(LOOPBACK, self.port(head), self.leader.name, None)
        leader, own = links.joining([self.leader, head], check_mode=self.check_mode)
        return Front(own.address, self.port(head), self.leader.name, Peer(leader.address, own.interface))

    def checks(self, probe: Probe, *, quiet: int, timeout: int) -> Checks:
        """`quiet` and `timeout` are the engine's own, in seconds."""
        settings = self.leader.settings
        timeout = settings.probe_timeout or timeout
        if settings.probe_timeout:
            quiet = min(quiet, timeout)
        load_timeout = max(settings.start_timeout, LEAST_LOAD_TIMEOUT)
        counters = probe.tokens_read if self.task == "embedding" else probe.tokens_written
        pages = (probe.ready_path, probe.progress_path, probe.progress_pattern)
        return Checks(*pages, quiet, timeout, load_timeout, [list(pair) for pair in counters.items()])


@dataclass(frozen=True)
class ModelPlan:
    # By host, the head first.
    parts: dict[str, Part]
    # What all our models together may hold there.
    capacity: Memory
    # What each host reads, as the source lists it.
    files: dict[str, list[Shard]]
    # What each of its hosts has to have installed, unless it is llama.cpp or an image.
    environment: Environment | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def head(self) -> Head:
        node = next(iter(self.parts.values())).node
        assert isinstance(node, Head)
        return node

    @property
    def record(self) -> Record:
        record = next(iter(self.parts.values())).record
        assert record
        return record
