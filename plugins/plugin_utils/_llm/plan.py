"""The model's plan for all its hosts: first what to install and measure, then what to run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...module_utils._firewall import others
from ...module_utils._host.problem import Problem
from ...module_utils._tailscale.daemon import INTERFACE
from .._fields import Faults
from .._problems import HostProblem, refusal, refuse_any
from . import commands, devices, split
from .member import Link, Member, Values


@dataclass(frozen=True)
class Fleet:
    # The leader first.
    members: list[Member]
    model: Values
    # The checksum of llama.cpp's source.
    source: str
    check_mode: bool

    @property
    def leader(self) -> Member:
        return self.members[0]

    def preparation(self) -> dict[str, Any]:
        """For each host: its build, where that comes from, and what is left to measure."""
        refuse_any(
            HostProblem(one.name, **one.seen["problem"]) for one in self.members if one.seen["problem"]
        )
        refuse_any(self._busy_ports())
        builds = {member.name: member.build(self.source) for member in self.members}
        steps = {}
        for member in self.members:
            build, kept = builds[member.name], self._kept(member)
            alike = [
                other
                for other in self.members
                if builds[other.name] == build and not other.settings["binaries"]
            ]
            lacking = [other.name for other in alike if build not in other.seen["builds"]]
            giver = next(
                (other.name for other in alike if other.name not in lacking), next(iter(lacking), None)
            )
            targets = self._unmeasured_links() if member is self.leader else {}
            steps[member.name] = {
                "build": build,
                "has_build": build in member.seen["builds"],
                "makes": build not in member.seen["builds"]
                and (giver == member.name or bool(member.settings["binaries"])),
                "gives": giver == member.name and lacking not in ([], [giver]),
                "how": {**member.seen["toolkit"], "version": self.source[:9]},
                "measures": kept.get("build") != build or bool(targets),
                "threads": member.threads,
                "known": kept.get("devices", {}),
                "held": devices.held(member),
                "targets": targets,
            }
        return steps

    def deployment(self, fresh: Mapping[str, Values]) -> dict[str, Any]:
        """`fresh` has this run's measurements. Where a host has none at all, the plan is an estimate."""
        measured = {member.name: self._measurements(member, fresh) for member in self.members}
        trips = {**self._kept_trips, **fresh.get(self.leader.name, {}).get("round_trips", {})}
        refuse_any([*self._mismatches(measured), *self._unreachable(trips)])
        stages = self._stages(
            measured, {name: trips.get(link.address, 0) for name, link in self.links.items()}
        )
        by_name = {member.name: member for member in self.members}
        workers = {
            name: commands.worker(
                by_name[name], by_name[name].build(self.source), stages, self.links[name], self.model
            )
            for name in dict.fromkeys(stage["host"] for stage in stages if stage["host"] != self.leader.name)
        }
        leader = commands.leader(self.leader, self.leader.build(self.source), stages, workers, self.model)
        nodes = {self.leader.name: leader, **workers}
        return {
            "is_estimate": not all("version" in found for found in measured.values()),
            "nodes": nodes,
            "firewall": {name: self._firewall(name, node) for name, node in nodes.items()},
            "kept": {
                "model": self.model,
                "measured": measured,
                "round_trips": trips,
                "stages": stages,
                "url": leader["url"],
            },
        }

    @cached_property
    def links(self) -> dict[str, Link]:
        found, problems = {}, []
        for member in self.members[1:]:
            try:
                found[member.name] = member.link_from(self.leader, check_mode=self.check_mode)
            except Problem as problem:
                problems.append(HostProblem(member.name, **problem.as_dict()))
        refuse_any(problems)
        return found

    @property
    def _kept_trips(self) -> dict[str, float]:
        return {} if self.leader.settings["remeasure"] else self.leader.seen["kept"].get("round_trips", {})

    def _kept(self, member: Member) -> Values:
        kept = self.leader.seen["kept"].get("measured", {}).get(member.name, {})
        return (
            kept if kept.get("hardware") == member.hardware and not self.leader.settings["remeasure"] else {}
        )

    def _measurements(self, member: Member, fresh: Mapping[str, Values]) -> Values:
        if member.name not in fresh:
            return self._kept(member) or devices.guess(member)
        figures = {key: fresh[member.name][key] for key in ("version", "devices")}
        return {**figures, "build": member.build(self.source), "hardware": member.hardware}

    def _unmeasured_links(self) -> dict[str, int]:
        ports = {
            self.links[member.name].address: member.settings["rpc_port"] + 1 for member in self.members[1:]
        }
        return {address: port for address, port in ports.items() if address not in self._kept_trips}

    def _stages(self, measured: Mapping[str, Values], trips: Mapping[str, float]) -> list[Any]:
        offered, problems = list[devices.Device](), []
        for member in self.members:
            faults, reserved = Faults(), self.model["embedding_bytes"] * (member is self.leader)
            offered += faults.attempt(devices.usable, member, measured[member.name], reserved=reserved) or []
            problems += refusal(member.name, faults.problems).problems
        refuse_any(problems)
        try:
            return split.stages(self.model, offered, trips, self.leader.settings, leader=self.leader.name)
        except Problem as problem:
            raise refusal(self.leader.name, [problem]) from None

    def _firewall(self, name: str, node: Values) -> dict[str, Any]:
        if node["is_leader"]:
            # Its address can also be routed to over a LAN.
            return {"ports": [str(self.leader.settings["port"])], "allow": [{"interface": INTERFACE}]}
        allow = {"interface": self.links[name].interface, "sources": [node["leader_address"]]}
        return {"ports": [f"{node['port']}-{node['watch_port']}"], "allow": [allow]}

    def _busy_ports(self) -> Iterator[HostProblem]:
        for member in self.members:
            variable = "port" if member is self.leader else "rpc_port"
            first = member.settings[variable]
            for port in {first, first + (variable == "rpc_port")}.intersection(member.seen["foreign_ports"]):
                yield HostProblem(
                    member.name, f"Another program listens on port {port}.", f"Set llm_{variable}."
                )

    def _mismatches(self, measured: Mapping[str, Values]) -> Iterator[HostProblem]:
        current = (
            one.name for one in self.members if measured[one.name].get("build") == one.build(self.source)
        )
        versions = {name: measured[name]["version"] for name in current}
        for name, version in versions.items():
            if version != (wanted := versions.get(self.leader.name, version)):
                cause = f"Its llama.cpp is {version}, and that of {self.leader.name} is {wanted}."
                yield HostProblem(name, cause, "Give all hosts llm_binaries of one release, or none.")

    def _unreachable(self, trips: Mapping[str, float | None]) -> Iterator[HostProblem]:
        for member in self.members[1:]:
            link, port, firewall = (
                self.links[member.name],
                member.settings["rpc_port"],
                member.seen["host_firewall"],
            )
            if trips.get(link.address, 0) is None:
                remedy = "Check the tailnet's access policy, and the host's own firewall."
                if firewall:
                    remedy = others.how_to_open(firewall, [f"{port}-{port + 1}"], [link.leader_address])
                yield HostProblem(
                    member.name, f"{self.leader.name} cannot reach it at {link.address}.", remedy
                )
