"""The model's plan for all its hosts: what is left to measure, and what each is to run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from ...module_utils._firewall import others
from ...module_utils._host.network import TAILNET, Probe
from ...module_utils._host.problem import Problem
from ...module_utils._llm.contract import Benchmark, Desired, Measured
from ...module_utils._llm.stored_plan import Layers, Measurement, Model, StoredPlan
from .._fleet.budget import refuse_taken_ports
from .._problems import HostProblem, refusal, refuse_any
from . import commands, devices, split
from .member import Link, Member

Result = TypeVar("Result")


@dataclass(frozen=True)
class Plan:
    # Of the leader, and of each worker that gets layers.
    desired: dict[str, Desired]
    stored: StoredPlan


@dataclass(frozen=True)
class Planner:
    # The leader first.
    members: list[Member]
    model: Model
    # The checksum of llama.cpp's source.
    source: str
    check_mode: bool

    @property
    def leader(self) -> Member:
        return self.members[0]

    @property
    def workers(self) -> list[Member]:
        return self.members[1:]

    def benchmarks(self) -> dict[str, Benchmark]:
        """For the hosts that have a new build, new hardware or a new worker."""
        probes = (
            Probe(one.name, self._links[one.name].address, one.settings.rpc_port + 1) for one in self.workers
        )
        unmeasured = [probe for probe in probes if probe.address not in self._stored_trips]
        found = {}
        for member in self.members:
            build, stored = member.build(self.source), self._stored_measurement(member)
            targets = unmeasured if member is self.leader else []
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

    def plan(self, fresh: Mapping[str, Measured]) -> Plan:
        """`fresh` has this run's measurements. Where a host has none at all, the plan is an estimate."""
        _for_each(self.members, self._refuse_taken_ports)
        measured = {member.name: self._measurement(member, fresh.get(member.name)) for member in self.members}
        tried = fresh[self.leader.name].round_trips if self.leader.name in fresh else {}
        refuse_any([*self._mismatches(measured), *self._unreachable(tried)])
        trips = self._stored_trips | {address: time for address, time in tried.items() if time is not None}
        stages = self._stages(measured, trips)

        used = {stage.host for stage in stages}
        workers, desired = {}, {}
        for member in self.workers:
            if member.name in used:
                link = self._links[member.name]
                node = commands.worker(member, member.build(self.source), stages, link, self.model)
                workers[member.name] = node
                desired[member.name] = Desired(node, link.interface, member.claim(node), None)
        leading = commands.leader(self.leader, self.leader.build(self.source), stages, workers, self.model)
        stored = StoredPlan(self.model, measured, trips, stages, leading.url)
        own = Desired(leading, TAILNET, self.leader.claim(leading), stored)
        return Plan({self.leader.name: own, **desired}, stored)

    @cached_property
    def _links(self) -> dict[str, Link]:
        return _for_each(self.workers, lambda one: one.link_from(self.leader, check_mode=self.check_mode))

    @property
    def _stored(self) -> StoredPlan | None:
        return None if self.leader.settings.remeasure else self.leader.seen.plan

    @property
    def _stored_trips(self) -> dict[str, float]:
        return self._stored.round_trips if self._stored else {}

    def _stored_measurement(self, member: Member) -> Measurement | None:
        found = self._stored.measured.get(member.name) if self._stored else None
        return found if found and found.hardware == member.hardware else None

    def _measurement(self, member: Member, fresh: Measured | None) -> Measurement:
        if fresh:
            return Measurement(fresh.devices, fresh.version, member.build(self.source), member.hardware)
        return self._stored_measurement(member) or devices.estimate(member)

    def _stages(self, measured: Mapping[str, Measurement], trips: Mapping[str, float]) -> list[Layers]:
        def usable(member: Member) -> list[devices.Usable]:
            return devices.usable(member, measured[member.name], {})

        offered = [device for own in _for_each(self.members, usable).values() for device in own]
        by_host = {name: trips.get(link.address, 0) for name, link in self._links.items()}
        try:
            return split.stages(
                self.model, offered, by_host, commands.wanted(self.leader), leader=self.leader.name
            )
        except Problem as problem:
            raise refusal(self.leader.name, [problem]) from None

    def _refuse_taken_ports(self, member: Member) -> None:
        settings = member.settings
        wanted = dict.fromkeys([settings.rpc_port, settings.rpc_port + 1], "llm_rpc_port")
        refuse_taken_ports(
            member.seen.machine, {settings.port: "llm_port"} if member is self.leader else wanted
        )

    def _mismatches(self, measured: Mapping[str, Measurement]) -> Iterator[HostProblem]:
        current = (one.name for one in self.members if measured[one.name].build == one.build(self.source))
        versions = {name: measured[name].version for name in current}
        for name, version in versions.items():
            if version != (wanted := versions.get(self.leader.name, version)):
                cause = f"Its llama.cpp is {version}, and that of {self.leader.name} is {wanted}."
                yield HostProblem(name, cause, "Give all hosts llm_binaries of one release, or none.")

    def _unreachable(self, trips: Mapping[str, float | None]) -> Iterator[HostProblem]:
        for member in self.workers:
            link, port = self._links[member.name], member.settings.rpc_port
            if trips.get(link.address, 0) is None:
                remedy = "Check the tailnet's access policy, and the host's own firewall."
                if firewall := member.seen.machine.firewall:
                    remedy = others.how_to_open(firewall, [f"{port}-{port + 1}"], [link.leader_address])
                yield HostProblem(
                    member.name, f"{self.leader.name} cannot reach it at {link.address}.", remedy
                )


def _for_each(members: list[Member], work: Callable[[Member], Result]) -> dict[str, Result]:
    """One refusal lists the problem of every host that has one."""
    found, problems = {}, []
    for member in members:
        try:
            found[member.name] = work(member)
        except Problem as problem:
            problems.append(HostProblem.of(member.name, problem))
    refuse_any(problems)
    return found
