"""vLLM and SGLang as nodes: a rank on each host, from an image or from a Python environment."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ....module_utils._host.digests import digest
from ....module_utils._host.host import SYSTEM_PATH
from ....module_utils._host.network import LOOPBACK, Address
from ....module_utils._host.problem import Problem
from ....module_utils._llm import environments
from ....module_utils._llm.contract import Part
from ....module_utils._llm.environments import Environment
from ....module_utils._llm.node import CPU, PROTOCOL, Contact, Container, Head, Peer, Worker
from ....module_utils._llm.record import Ranks, Record, Share
from ....module_utils._llm.stored_plan import Measurement
from ....module_utils._llm.supply.contract import Snapshot
from .. import containers, devices, links, ranks
from ..member import Member
from ..order import Memory, ModelPlan, Order
from ..rank_layout import Candidate, Device, FabricPlace, Layout, Network, Rank
from ..supply.needs import path_on
from .base import Dialect, Launch

# Offsets in a model's block of ports. The first is its supervisor's.
API, RENDEZVOUS, RENDEZVOUS_END = 1, 2, 8
# The timeout is vLLM's own for one step, in which it may compile kernels.
QUIET_SECONDS, TIMEOUT, STOP_SECONDS = 30, 300, 10
# What a model gets at least, while others are planned beside it.
LEAST_CONTEXT = 4096
# FlashInfer compiles with nvcc.
TOOLKIT_PATH = "/usr/local/cuda/bin:/opt/rocm/bin"
# In a container.
WEIGHTS, CACHE = "/meshfleet/model", "/meshfleet/cache"


@dataclass(frozen=True)
class Ranked:
    dialect: Dialect

    def refuse_ours(self, arguments: Sequence[str], environment: Mapping[str, str]) -> None:
        self.dialect.refuse_ours(arguments, environment)

    def plan(self, order: Order, taken: Memory, *, least: bool) -> ModelPlan:
        members, snapshot = {member.name: member for member in order.members}, _snapshot(order)
        measured = {name: _measurement(order, member) for name, member in members.items()}
        capacity = {name: devices.capacity(member, measured[name]) for name, member in members.items()}
        candidates = {
            name: _candidate(member, order.members, measured[name], capacity[name], taken.get(name, {}))
            for name, member in members.items()
        }
        layout = self._layout(order, list(candidates.values()), least=least)
        used = [members[rank.host] for rank in layout.ranks]
        nodes = _Nodes(self.dialect, order, layout, used, links.joining(used, check_mode=order.check_mode))
        shares = [_share(layout, index, candidates[member.name]) for index, member in enumerate(used)]
        summary = (
            f"tensor size {layout.tensor_parallel}, pipeline size {layout.pipeline_parallel}, "
            f"context {layout.context}"
            + (f", revision {snapshot.revision[:12]}" if snapshot.revision else "")
        )
        images = {order.entry.image: nodes.image} if order.entry.image else {}
        record = Record(order.slot, taken, ranks=Ranks(snapshot, images, measured, shares, summary))
        return ModelPlan(
            parts={used[0].name: Part(nodes.head(), record)}
            | {member.name: Part(nodes.worker(index), None) for index, member in enumerate(used) if index},
            capacity=capacity,
            files={member.name: list(snapshot.files.values()) for member in used},
            environment=nodes.environment,
        )

    def _layout(self, order: Order, candidates: list[Candidate], *, least: bool) -> Layout:
        entry, snapshot = order.entry, _snapshot(order)
        for member in order.members:
            self.refuse_ours(entry.arguments, order.environment(member))
        wanted = replace(
            self.dialect.wanted_from(entry.arguments, order.environment(order.members[0])),
            context=entry.context,
            parallel=entry.parallel,
            task=order.task,
            tensor_parallel=entry.tensor_parallel,
            pipeline_parallel=entry.pipeline_parallel,
            memory_fraction=entry.memory_fraction,
            least_hosts=entry.least_hosts,
            most_hosts=entry.most_hosts,
        )
        layout = ranks.plan(snapshot.config, snapshot.weight_bytes, candidates, wanted, least=least)
        if least and not entry.context and layout.context > LEAST_CONTEXT:
            wanted = replace(wanted, context=LEAST_CONTEXT)
            layout = ranks.plan(snapshot.config, snapshot.weight_bytes, candidates, wanted, least=True)
        if layout.accelerator != "cuda" and not (entry.image or entry.packages):
            raise Problem(
                f"The package of {entry.engine} is for NVIDIA's GPUs, and {layout.ranks[0].host} has none.",
                "Name a build for its hardware in `image` or `packages`, or use a GGUF with llama.cpp.",
            )
        return layout


@dataclass(frozen=True)
class _Nodes:
    dialect: Dialect
    order: Order
    layout: Layout
    # Both by rank.
    members: list[Member]
    addresses: list[Address]

    @property
    def image(self) -> str:
        """Until it has been pulled, the reference stands for our own tag."""
        reference, record = str(self.order.entry.image), self.order.record
        return (
            self.order.pulled or (record and record.ranks and record.ranks.images.get(reference)) or reference
        )

    @property
    def environment(self) -> Environment | None:
        entry = self.order.entry
        if entry.image:
            return None
        packages, python = entry.packages or list(self.dialect.PACKAGES), entry.python or self.dialect.PYTHON
        return Environment(digest([packages, python])[:12], packages, python)

    def head(self) -> Head:
        order, member, probe = self.order, self.members[0], self.dialect.PROBE
        return Head(
            **self._process(0),
            ports=[order.port(member, offset) for offset in range(RENDEZVOUS_END)],
            name=str(order.entry.name),
            engine=order.entry.engine,
            task=order.task,
            url=f"http://{LOOPBACK}:{order.port(member, API)}",
            front=order.front(member),
            checks=order.checks(probe, quiet=QUIET_SECONDS, timeout=TIMEOUT),
            idle_unload=order.entry.idle_unload,
            reads_log=False,
            workers={
                one.name: Contact(own.address, order.port(one), None)
                for one, own in list(zip(self.members, self.addresses))[1:]
            },
        )

    def worker(self, index: int) -> Worker:
        port = self.order.port(self.members[index])
        return Worker(
            **self._process(index),
            ports=[port, port + API],
            watch_port=port,
            head=self.members[0].name,
            head_address=self.addresses[0].address,
            rpc=None,
            name=str(self.order.entry.name),
        )

    def _process(self, index: int) -> dict[str, Any]:
        """The fields that every rank has."""
        order, member, own = self.order, self.members[index], self.addresses[index]
        is_origin, files = member.name == order.members[0].name, _snapshot(order).files
        return {
            **self._command(index),
            "protocol": PROTOCOL,
            "host": member.name,
            "files": {name: path_on(shard, is_origin) for name, shard in files.items()},
            "held": _held(member, self.layout.ranks[index]),
            "unloads": order.entry.idle_unload is not None,
            "stop_seconds": STOP_SECONDS,
            "address": own.address,
            "peers": [Peer(other.address, own.interface) for other in self.addresses if other is not own],
        }

    def _command(self, index: int) -> dict[str, Any]:
        order, member, environment = self.order, self.members[index], self.environment
        fabric = member.resources.membership
        command = self.dialect.command(
            Launch(
                layout=self.layout,
                index=index,
                folder=str(order.place.weights) if environment else WEIGHTS,
                name=str(order.entry.name),
                task=order.task,
                port=order.port(member, API),
                head_address=self.addresses[0].address,
                rendezvous_port=order.port(self.members[0], RENDEZVOUS),
                address=self.addresses[index].address,
                interface=self.addresses[index].interface,
                cache_folder=str(order.place.cache) if environment else CACHE,
                fabric_environment=fabric.environment if fabric else {},
                arguments=order.entry.arguments,
                environment=order.environment(member),
            )
        )
        if environment:
            programs = environments.path(environment.name) / "bin"
            return {
                "software": environment.name,
                "container": None,
                "argv": [str(programs / command.argv[0]), *command.argv[1:]],
                "environment": {"PATH": f"{programs}:{SYSTEM_PATH}:{TOOLKIT_PATH}", **command.environment},
            }
        container = self._container(member)
        return {
            "software": None,
            "container": Container(self.image, containers.removal(container)),
            "argv": containers.command(container, command.argv, command.environment),
            # The runtime runs as root, so a recipe's variables go only to the engine.
            "environment": {},
        }

    def _container(self, member: Member) -> containers.Container:
        place, runtime = self.order.place, member.resources.holdings.runtime
        if not runtime:
            raise Problem(f"{member.name} has neither Docker nor podman.", "Install one, or remove `image`.")
        return containers.Container(
            runtime=runtime,
            name=place.name,
            image=self.image,
            accelerator=self.layout.accelerator,
            has_rdma=self.layout.network in (Network.FABRIC, Network.PART_OF_FABRIC),
            mounts={
                f"{WEIGHTS}/{name}": str(place.sources / name) for name in sorted(_snapshot(self.order).files)
            },
            writable={CACHE: str(place.cache)},
            options=self.order.entry.container_options,
        )


def _snapshot(order: Order) -> Snapshot:
    assert isinstance(order.model, Snapshot)
    return order.model


def _measurement(order: Order, member: Member) -> Measurement:
    """What was free when the model was first planned, so that a busy moment changes no plan."""
    stored = None if order.leader.settings.remeasure else order.record and order.record.ranks
    found = stored.measured.get(member.name) if stored else None
    if found and found.hardware == member.hardware:
        return found
    return replace(devices.estimate(member), hardware=member.hardware)


def _candidate(
    member: Member,
    all_members: list[Member],
    measured: Measurement,
    capacity: Mapping[str, int],
    taken: Mapping[str, int],
) -> Candidate:
    left = {pool: max(0, size - taken.get(pool, 0)) for pool, size in capacity.items()}
    if member.has_unified_memory:
        left = {pool: min(size, left[CPU]) for pool, size in left.items()}
    names, fabric = [pool for pool in left if pool != CPU] or [CPU], member.resources.membership
    return Candidate(
        name=member.name,
        accelerator=member.resources.accelerator,
        devices=tuple(Device(name, measured.devices[name].total_bytes, left[name]) for name in names),
        ram_bytes=left[CPU],
        unified=member.has_unified_memory,
        fabric=FabricPlace(fabric.rank, fabric.size, fabric.shape) if fabric else None,
        neighbours=frozenset(
            one.name for one in all_members if one is not member and links.are_cabled(member, one)
        ),
    )


def _held(member: Member, rank: Rank) -> dict[str, int]:
    return (
        {**dict.fromkeys(rank.devices, rank.held[CPU]), **rank.held}
        if member.has_unified_memory
        else dict(rank.held)
    )


def _share(layout: Layout, index: int, candidate: Candidate) -> Share:
    rank = layout.ranks[index]
    fraction = f", memory fraction {rank.memory_fraction}" if rank.memory_fraction else ""
    return Share(
        rank.host,
        ",".join(rank.devices),
        f"rank {index}{fraction}",
        rank.weight_bytes,
        rank.cache_bytes,
        candidate.room,
    )
