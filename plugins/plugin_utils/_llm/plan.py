"""The plan of all models together: their ports, and the memory that each leaves to the others."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ...module_utils._host import network
from ...module_utils._host.problem import Problem
from ...module_utils._llm import share
from ...module_utils._llm.contract import Desired, Measured, Observed, Part
from ...module_utils._llm.node import Node, Nodes
from ...module_utils._llm.place import SHORT_FORM
from ...module_utils._llm.record import Record
from ...module_utils._llm.stored_plan import Model
from ...module_utils._llm.supply.contract import Snapshot
from .._fleet.budget import refuse_taken_ports
from .._problems import HostProblem, Refusal, for_each, refusal
from .._sizes import show_size
from . import engines
from .engines import LLAMA_CPP
from .entries import Entry
from .member import Member
from .order import PORTS_A_MODEL, Memory, ModelPlan, Order


@dataclass(frozen=True)
class Plan:
    # By slug.
    models: dict[str, ModelPlan]
    # Of the hosts that stay.
    desired: dict[str, Desired]

    @property
    def nodes(self) -> dict[str, dict[str, Node]]:
        """By slug, and then by host."""
        return {
            slug: {host: part.node for host, part in plan.parts.items()} for slug, plan in self.models.items()
        }

    def room(self, host: str, nodes: Nodes) -> dict[str, int]:
        return room(host, nodes, self.models)


@dataclass(frozen=True)
class Planner:
    # The hosts that stay and are in this run, the leader first.
    members: dict[str, Member]
    # The models to plan, and what was read of each.
    entries: dict[str, Entry]
    models: dict[str, Model | Snapshot]
    # Models that lack a host in this run. They stay as they are.
    untouched: set[str]
    records: dict[str, Record]
    # The checksum of llama.cpp's source.
    source: str
    check_mode: bool

    @property
    def leader(self) -> Member:
        return next(iter(self.members.values()))

    def orders(self, fresh: Mapping[str, Measured], pulled: Mapping[str, str]) -> dict[str, Order]:
        """`fresh` has this run's measurements by host, and `pulled` its images by slug."""
        slots, layers = self._slots(), {slug: record.layers for slug, record in self.records.items()}
        return {
            slug: Order(
                entry=entry,
                model=self.models[slug],
                members=[self.members[host] for host in entry.hosts],
                leader=self.leader,
                slot=slots[slug],
                record=self.records.get(slug),
                other_plans=[stored for other, stored in layers.items() if stored and other != slug],
                source=self.source,
                check_mode=self.check_mode,
                fresh=fresh,
                pulled=pulled.get(slug),
            )
            for slug, entry in self.entries.items()
        }

    def plan(self, fresh: Mapping[str, Measured], pulled: Mapping[str, str]) -> Plan:
        """A model that needs no change keeps its memory, and the others share what is left."""
        orders = self.orders(fresh, pulled)
        plans = {slug: same for slug, order in orders.items() if (same := self._if_unchanged(order))}
        # llama.cpp can move its layers around the others.
        changing = sorted(
            orders.keys() - plans.keys(),
            key=lambda slug: (orders[slug].entry.engine == LLAMA_CPP, list(orders).index(slug)),
        )
        if len(changing) > 1:
            for slug in changing:
                plans[slug] = self._beside(plans, orders[slug], least=True)
            changing = [slug for slug in changing if orders[slug].entry.engine != LLAMA_CPP]
        for slug in changing:
            plans[slug] = self._beside(plans, orders[slug], least=False)
        plans = {slug: plans[slug] for slug in orders}
        desired = {
            host: Desired(_parts(host, plans), room(host, self._nodes(host, plans), plans))
            for host in self.members
        }
        for_each(self.members, lambda host: self._refuse_taken_ports(host, desired[host]))
        return Plan(plans, desired)

    def _if_unchanged(self, order: Order) -> ModelPlan | None:
        if not order.record or self.leader.settings.remeasure:
            return None
        try:
            again = engines.named(order.entry.engine).plan(order, order.record.taken, least=False)
        except (Problem, Refusal):
            return None

        # New software or other options need no other memory.
        def held(nodes: Iterable[tuple[str, Node | None]]) -> dict[str, object]:
            return {host: (node.held, node.unloads) for host, node in nodes if node}

        running = ((host, member.seen.nodes.get(order.entry.slug)) for host, member in self.members.items())
        return (
            again if held(running) == held((host, part.node) for host, part in again.parts.items()) else None
        )

    def _beside(self, plans: Mapping[str, ModelPlan], order: Order, *, least: bool) -> ModelPlan:
        entry = order.entry
        others = {
            host: {slug: node for slug, node in self._nodes(host, plans).items() if slug != entry.slug}
            for host in entry.hosts
        }
        taken = {host: found for host, nodes in others.items() if (found := _taken(nodes, entry))}
        try:
            return engines.named(entry.engine).plan(order, taken, least=least)
        except Problem as problem:
            raise refusal(entry.hosts[0], [entry.own(_with_others(problem, taken))]) from None
        except Refusal as refused:
            problems = (
                HostProblem.of(one.host, entry.own(Problem(one.cause, one.remedy)))
                for one in refused.problems
            )
            raise Refusal(list(problems)) from None

    def _nodes(self, host: str, plans: Mapping[str, ModelPlan]) -> Nodes:
        """All that the host will have."""
        staying = {
            slug: node for slug, node in self.members[host].seen.nodes.items() if slug in self.untouched
        }
        return {**staying, **{slug: part.node for slug, part in _parts(host, plans).items()}}

    def _slots(self) -> dict[str, int]:
        """A model keeps its ports. A new one gets the first that are free on all its hosts."""
        slots = {SHORT_FORM: 0}
        for slug, entry in self.entries.items():
            if (record := self.records.get(slug)) and self._is_free(record.slot, entry):
                slots.setdefault(slug, record.slot)
        for slug, entry in self.entries.items():
            free = (
                slot
                for slot in itertools.count(1)
                if slot not in slots.values() and self._is_free(slot, entry)
            )
            slots[slug] = slots[slug] if slug in slots else next(free)
        return slots

    def _is_free(self, slot: int, entry: Entry) -> bool:
        for member in (
            self.members[host] for host in entry.hosts if entry.slug not in self.members[host].seen.parts
        ):
            machine, first = member.seen.machine, member.settings.rpc_port + slot * PORTS_A_MODEL
            used = {self.leader.settings.port, *machine.foreign_ports}
            used.update(*(network.port_numbers(claim.ports) for claim in machine.budget.values()))
            used.update(*(node.ports for node in member.seen.nodes.values()))
            if used.intersection(range(first, first + PORTS_A_MODEL)):
                return False
        return True

    def _refuse_taken_ports(self, host: str, desired: Desired) -> None:
        wanted = {port: "llm_rpc_port" for part in desired.parts.values() for port in part.node.ports}
        if max(wanted, default=0) > 65535:
            raise Problem(f"Its models need the ports up to {max(wanted)}.", "Set a lower llm_rpc_port.")
        if host == self.leader.name:
            if self.leader.settings.port in wanted:
                raise Problem("llm_port is among the ports from llm_rpc_port on.", "Move one of the two.")
            wanted[self.leader.settings.port] = "llm_port"
        refuse_taken_ports(self.members[host].seen.machine, wanted)


def records(observed: Mapping[str, Observed]) -> dict[str, Record]:
    """Of the running models, wherever their heads are."""
    return {
        slug: found.record for seen in observed.values() for slug, found in seen.parts.items() if found.record
    }


def room(host: str, nodes: Nodes, plans: Mapping[str, ModelPlan]) -> dict[str, int]:
    """What the host's models that unload may hold together. The largest always fits, by its own plan."""
    staying = share.total(node for node in nodes.values() if not node.unloads)
    found = _largest(node for node in nodes.values() if node.unloads)
    capacities = [
        plan.capacity[host] for slug, plan in plans.items() if slug in nodes and host in plan.capacity
    ]
    for pool in found:
        capacity = min((own[pool] for own in capacities if pool in own), default=0)
        found[pool] = max(found[pool], capacity - staying[pool])
    return dict(found)


def _parts(host: str, plans: Mapping[str, ModelPlan]) -> dict[str, Part]:
    return {slug: plan.parts[host] for slug, plan in plans.items() if host in plan.parts}


def _taken(others: Nodes, entry: Entry) -> dict[str, int]:
    """Models that unload take turns, so only the largest of them counts, against one that stays."""
    taken = share.total(node for node in others.values() if not node.unloads)
    if entry.idle_unload is None:
        taken += _largest(node for node in others.values() if node.unloads)
    return dict(taken)


def _largest(nodes: Iterable[Node]) -> Counter[str]:
    found = Counter[str]()
    for node in nodes:
        found |= Counter(node.held)
    return found


def _with_others(problem: Problem, taken: Memory) -> Problem:
    if not taken:
        return problem
    listed = ", ".join(f"{show_size(max(pools.values()))} on {host}" for host, pools in taken.items())
    return Problem(
        f"{problem.cause} Other models have {listed}.",
        f"{problem.remedy} To make room, give those a smaller context, or give all an idle_unload.",
    )
