"""The filters ring_order and mesh_plan, which take the facts of cx7_facts as users pass them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any

from ...module_utils._roce.contract import HostFacts, PortFacts
from .._problems import HostProblem, Refusal, refuse_any
from . import cabling, ports
from . import mesh_plan as planning
from .ports import Facts


def ring_order(facts_by_host: Any, rank_order: Any, offload: Any = True, relays: Any = True) -> list[str]:
    facts = _read(facts_by_host, rank_order, offload=offload, relays=relays)
    return cabling.find(facts, rank_order, offload=offload, relays=relays).order


def mesh_plan(facts_by_host: Any, rank_order: Any, offload: Any = True, relays: Any = True) -> dict[str, Any]:
    facts = _read(facts_by_host, rank_order, offload=offload, relays=relays)
    return planning.of(
        cabling.find(facts, rank_order, offload=offload, relays=relays), facts, offload=offload
    )


def host_facts(given: Mapping[str, Any]) -> HostFacts:
    """A key that is left out counts as not read. The planner checks the values."""
    found = {}
    for netdev, port in given["ports"].items():
        values = {field.name: port.get(field.name) for field in fields(PortFacts)}
        found[netdev] = PortFacts(**{**values, "unknown": port.get("unknown") or {}})
    return HostFacts(given.get("management_netdev"), found)


def _read(facts_by_host: Any, rank_order: Any, **switches: Any) -> Facts:
    if not isinstance(facts_by_host, Mapping):
        remedy = "Map each host's name to its cx7 facts."
        raise Refusal([HostProblem("all", "The input is not a mapping.", remedy)])
    if isinstance(rank_order, str) or not isinstance(rank_order, Sequence):
        raise Refusal([HostProblem("all", "rank_order is not a list.", "List the hosts, from rank 0.")])
    ports.check_size(rank_order)
    refuse_any(_input_problems(facts_by_host, rank_order))
    refuse_any(
        HostProblem("all", f"{name} is {value!r}.", "Give true or false, or add `| bool`.")
        for name, value in switches.items()
        if not isinstance(value, bool)
    )
    return {host: host_facts(facts_by_host[host]) for host in rank_order}


def _input_problems(facts_by_host: Mapping[Any, Any], rank_order: Sequence[Any]) -> Iterator[HostProblem]:
    for host in rank_order:
        if not isinstance(host, str):
            yield HostProblem(str(host), "This name in rank_order is not text.", "Quote it.")
        elif rank_order.count(host) > 1:
            yield HostProblem(host, "It is in rank_order twice.", "List each host once.")
        else:
            yield from _facts_problems(host, facts_by_host.get(host))
    for host in facts_by_host:
        if host not in rank_order:
            cause = "It has facts, and is not in rank_order."
            yield HostProblem(str(host), cause, "Add it, or leave them out.")


def _facts_problems(host: str, facts: Any) -> Iterator[HostProblem]:
    if not (isinstance(facts, Mapping) and isinstance(facts.get("ports"), Mapping)):
        yield HostProblem(host, "It has no facts with the key ports.", "Pass its ansible_facts.cx7.")
        return
    for netdev, port in facts["ports"].items():
        if not isinstance(port, Mapping):
            yield HostProblem(host, f"{netdev} has facts that are not a mapping.", ports.GATHER_FACTS)
