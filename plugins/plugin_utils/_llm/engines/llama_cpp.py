"""llama.cpp: its server on the model's first host, and an RPC worker on each other that gets layers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ....module_utils._host.network import LOOPBACK, Address, Probe
from ....module_utils._host.problem import Problem
from ....module_utils._llm import layout
from ....module_utils._llm.contract import Benchmark, Part
from ....module_utils._llm.node import PROTOCOL, Contact, Head, Peer, Rpc, Worker
from ....module_utils._llm.recipe import SERVER, WORKER
from ....module_utils._llm.record import Record
from ....module_utils._llm.stored_plan import Layers, Measurement, Model, StoredPlan
from ..._problems import HostProblem, for_each, refuse_any
from .. import devices, links, llama_options, split
from ..member import Member
from ..order import Memory, ModelPlan, Order
from ..settings import SECRET_VARIABLES
from ..wanted import Wanted
from . import LLAMA_CPP, base

DEFAULT_CONTEXT = 4096
PROBE = base.Probe(
    "/health",
    "/slots",
    r'"(?:id_task|n_decoded|n_prompt_tokens_processed)":-?\d+',
    # It counts a request's tokens when that ends. Until then they are in its slot.
    tokens_written={
        **base.counter("llamacpp:tokens_predicted_total"),
        "/slots": r'"is_processing":true.*?"n_decoded":(\d+)',
    },
    tokens_read=base.counter("llamacpp:prompt_tokens_total"),
)
# A trial may push a user's prompt out of the cache, and one batch of a large model on CPUs takes minutes.
QUIET_SECONDS, TIMEOUT = 3600, 1800
# By what to use in their place.
RESERVED = {
    "the entry's model": "-m --model -mu --model-url -hf --hf-repo -mm --mmproj -md --model-draft",
    "the entry's context and parallel": "-c --ctx-size -np --parallel -kvu --kv-unified",
    "the entry's split": "--rpc -dev --device -ngl --gpu-layers --n-gpu-layers -ts --tensor-split",
    "the entry's task": "--embedding --embeddings",
    "the entry's key, which is its name": "-a --alias",
    "llm_port": "--host --port --api-prefix --no-slots",
    "llm_api_key": "--api-key --api-key-file",
    "llm_hub_token": "-hft --hf-token",
    "the default, on which the plan counts": "-b --batch-size -ub --ubatch-size --swa-full -cram --cache-ram",
}


def refuse_ours(arguments: Sequence[str], environment: Mapping[str, str]) -> None:
    flags = {word.partition("=")[0].replace("_", "-") for word in arguments}
    for remedy, listed in RESERVED.items():
        if found := sorted(flags.intersection(listed.split())):
            raise Problem(f"arguments cannot have {', '.join(found)}.", f"Use {remedy}.")
    for name in SECRET_VARIABLES.keys() & environment.keys():
        raise Problem(f"environment sets {name}, and is not kept secret.", f"Use {SECRET_VARIABLES[name]}.")


def plan(order: Order, taken: Memory, *, least: bool) -> ModelPlan:
    """It takes the same, however much there is."""
    return _Planner(order).plan(taken)


def benchmarks(order: Order) -> dict[str, Benchmark]:
    """For the hosts that have a new build, new hardware or a new worker."""
    return _Planner(order).benchmarks()


@dataclass(frozen=True)
class _Planner:
    order: Order

    @property
    def model(self) -> Model:
        assert isinstance(self.order.model, Model)
        return self.order.model

    @property
    def head(self) -> Member:
        return self.order.members[0]

    @property
    def wanted(self) -> Wanted:
        entry = self.order.entry
        return Wanted(
            entry.context or DEFAULT_CONTEXT, entry.parallel, self.order.task, entry.objective, entry.split
        )

    def benchmarks(self) -> dict[str, Benchmark]:
        probes = (
            Probe(one.name, self._links[one.name][1].address, self.order.port(one, 1))
            for one in self.order.members[1:]
        )
        unmeasured = [probe for probe in probes if probe.address not in self._stored_trips]
        found = {}
        for member in self.order.members:
            build, stored = member.build(self.order.source), self._stored_measurement(member)
            targets = unmeasured if member is self.head else []
            if targets or not stored or stored.build != build:
                found[member.name] = Benchmark(
                    build=build,
                    accelerator=member.resources.accelerator,
                    threads=member.threads,
                    environment=member.settings.setup.environment,
                    known=stored.devices if stored else {},
                    held=member.held,
                    targets=targets,
                )
        return found

    def plan(self, taken: Memory) -> ModelPlan:
        """Where a host has no measurement at all, the plan is an estimate."""
        order, head = self.order, self.head
        members = {member.name: member for member in order.members}
        measured = {name: self._measurement(member) for name, member in members.items()}
        tried = order.fresh[head.name].round_trips if head.name in order.fresh else {}
        refuse_any([*self._mismatches(measured), *self._unreachable(tried)])
        known = {**tried, **self._stored_trips}
        trips = {
            own.address: time
            for _, own in self._links.values()
            if (time := known.get(own.address)) is not None
        }
        offers = for_each(
            members, lambda name: devices.usable(members[name], measured[name], taken.get(name, {}))
        )
        by_host = {name: trips.get(own.address, 0) for name, (_, own) in self._links.items()}
        offered = [device for own in offers.values() for device in own]
        stages = split.stages(self.model, offered, by_host, self.wanted, leader=head.name)

        used = {stage.host for stage in stages}
        workers = {one.name: self._worker(one, stages) for one in order.members[1:] if one.name in used}
        record = Record(order.slot, taken, layers=StoredPlan(self.model, measured, trips, stages))
        return ModelPlan(
            parts={
                head.name: Part(self._head(stages, workers), record),
                **{name: Part(node, None) for name, node in workers.items()},
            },
            capacity={name: devices.capacity(member, measured[name]) for name, member in members.items()},
            files={head.name: list(llama_options.file_names(self.model).values())},
            warnings=llama_options.warnings(self.model, self.wanted, stages),
        )

    def _head(self, stages: list[Layers], workers: Mapping[str, Worker]) -> Head:
        order, member = self.order, self.head
        name, front, port = order.entry.name or self.model.name, order.front(member), order.port(member, 1)
        servers = {host: f"{node.address}:{node.ports[0]}" for host, node in workers.items()}
        planned = llama_options.server(
            self.model, self.wanted, stages, leader=member.name, workers=servers, folder=order.place.weights
        )
        argv = self._argv(member, SERVER, {"alias": name, "host": LOOPBACK, "port": port})
        return Head(
            protocol=PROTOCOL,
            host=member.name,
            software=member.build(order.source),
            container=None,
            argv=[*argv, *planned, "--offline", "--no-webui", *order.entry.arguments],
            environment={**llama_options.ENVIRONMENT, **self._environment(member)},
            files={name: shard.path for name, shard in llama_options.file_names(self.model).items()},
            held=self._held(member, stages),
            unloads=order.entry.idle_unload is not None,
            stop_seconds=0,
            address=front.address,
            ports=[front.port, port],
            peers=[],
            name=name,
            engine=LLAMA_CPP,
            task=order.task,
            url=f"http://{LOOPBACK}:{port}",
            front=front,
            checks=order.checks(PROBE, quiet=QUIET_SECONDS, timeout=TIMEOUT),
            idle_unload=order.entry.idle_unload,
            reads_log=True,
            workers={
                host: Contact(node.address, node.watch_port, node.ports[0]) for host, node in workers.items()
            },
        )

    def _worker(self, member: Member, stages: list[Layers]) -> Worker:
        order, (head, own) = self.order, self._links[member.name]
        layers, port = [stage for stage in stages if stage.host == member.name], order.port(member)
        options = {"host": own.address, "port": port, "device": ",".join(stage.device for stage in layers)}
        cache = str(order.place.tensors / self.model.key)
        return Worker(
            protocol=PROTOCOL,
            host=member.name,
            software=member.build(order.source),
            container=None,
            argv=self._argv(member, WORKER, options),
            environment={**self._environment(member), "LLAMA_CACHE": cache},
            files={},
            held=self._held(member, stages),
            unloads=order.entry.idle_unload is not None,
            stop_seconds=0,
            address=own.address,
            ports=[port, port + 1],
            peers=[Peer(head.address, own.interface)],
            watch_port=port + 1,
            head=self.head.name,
            head_address=head.address,
            rpc=Rpc(port, cache, sum(stage.weight_bytes for stage in layers)),
            name=order.entry.name or self.model.name,
        )

    def _argv(self, member: Member, program: str, options: Mapping[str, object]) -> list[str]:
        argv = [str(layout.BUILDS / member.build(self.order.source) / program)]
        for name, value in {**options, "threads": member.threads}.items():
            argv += [f"--{name}", str(value)]
        return argv

    def _environment(self, member: Member) -> dict[str, str]:
        folder = layout.BUILDS / member.build(self.order.source)
        return {"LD_LIBRARY_PATH": str(folder), **self.order.environment(member)}

    def _held(self, member: Member, stages: list[Layers]) -> dict[str, int]:
        return devices.pools(
            member, llama_options.held(self.model, stages, member.name, leader=self.head.name)
        )

    @cached_property
    def _links(self) -> dict[str, list[Address]]:
        """For each worker, the head's address and its own."""
        workers = {member.name: member for member in self.order.members[1:]}
        return for_each(
            workers, lambda name: links.joining([self.head, workers[name]], check_mode=self.order.check_mode)
        )

    @cached_property
    def _stored(self) -> StoredPlan | None:
        record = None if self.order.leader.settings.remeasure else self.order.record
        return record.layers if record else None

    @property
    def _stored_trips(self) -> dict[str, float]:
        return self._stored.round_trips if self._stored else {}

    def _stored_measurement(self, member: Member) -> Measurement | None:
        plans = [] if self.order.leader.settings.remeasure else [self._stored, *self.order.other_plans]
        found = (stored.measured.get(member.name) for stored in plans if stored)
        return next((one for one in found if one and one.hardware == member.hardware), None)

    def _measurement(self, member: Member) -> Measurement:
        build, stored = member.build(self.order.source), self._stored_measurement(member)
        fresh = self.order.fresh.get(member.name)
        if fresh and not (stored and stored.build == build):
            return Measurement(fresh.devices, fresh.version, build, member.hardware)
        return stored or devices.estimate(member)

    def _mismatches(self, measured: Mapping[str, Measurement]) -> Iterator[HostProblem]:
        current = (
            one.name for one in self.order.members if measured[one.name].build == one.build(self.order.source)
        )
        versions = {name: measured[name].version for name in current}
        for name, version in versions.items():
            if version != (wanted := versions.get(self.head.name, version)):
                cause = f"Its llama.cpp is {version}, and that of {self.head.name} is {wanted}."
                yield HostProblem(name, cause, "Give all hosts llm_binaries of one release, or none.")

    def _unreachable(self, trips: Mapping[str, float | None]) -> Iterator[HostProblem]:
        for member in self.order.members[1:]:
            head, own = self._links[member.name]
            if trips.get(own.address, 0) is None:
                ports = f"{self.order.port(member)}-{self.order.port(member, 1)}"
                yield HostProblem.of(
                    member.name, links.unreachable(member, own.address, self.head.name, head.address, ports)
                )
