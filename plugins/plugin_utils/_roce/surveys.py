"""The hosts' surveys, read as one fabric."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._problems import HostProblem
from . import discovery, ports
from .ports import Port

Values = Mapping[str, Any]


@dataclass(frozen=True)
class Surveyed:
    settings: Values
    # From roce_survey.
    seen: Values


def collect(
    listed: list[str], settings: Mapping[str, Values], results: Mapping[str, Values]
) -> dict[str, Surveyed]:
    """Those of the listed hosts that have answered, in their order."""
    answered = (name for name in listed if "survey" in results.get(name, {}))
    return {name: Surveyed(settings[name], results[name]["survey"]) for name in answered}


def with_management(cx7: Values, settings: Values) -> dict[str, Any]:
    return {**cx7, "management_netdev": settings["management_netdev"] or cx7["management_netdev"]}


def facts_of(host: Surveyed) -> dict[str, Any]:
    """Its cx7 facts, with what the probes and the host's records add to them."""
    seen, merged = host.seen, {}
    for netdev, facts in seen["cx7"]["ports"].items():
        # The far end may have been switched off again since it was heard.
        up = facts["state"] == "up" or bool(seen["probed"].get(netdev, {}).get("heard"))
        # A network manager takes the address off a port that has no link.
        planned = {} if facts["state"] == "up" else seen["plan"]["ports"].get(netdev, {})
        ipv4 = seen["addresses"].get(netdev, {}).get("ipv4") or facts["ipv4"] or planned.get("ipv4")
        merged[netdev] = {**facts, "state": "up" if up else "down", "ipv4": ipv4}
    return {**with_management(seen["cx7"], host.settings), "ports": merged}


def read(hosts: Mapping[str, Surveyed]) -> tuple[list[Port], list[list[Port]], list[HostProblem]]:
    """All ports, those that share each cable or switch, and what could not be read."""
    found, problems = ports.parse({name: facts_of(host) for name, host in hosts.items()}, list(hosts))
    probed = {name: host.seen["probed"] for name, host in hosts.items()}
    return found, discovery.segments(found, probed), problems


def as_facts(hosts: Mapping[str, Surveyed], found: Sequence[tuple[Port, Values]]) -> dict[str, Any]:
    """The hosts' facts with only these ports, each with the values beside it."""
    facts = {
        name: {**with_management(host.seen["cx7"], host.settings), "ports": {}}
        for name, host in hosts.items()
    }
    for port, changed in found:
        facts[port.host]["ports"][port.netdev] = {**port.facts, **changed}
    return facts


def rdma_users(hosts: Mapping[str, Surveyed], *, but: str | None = None) -> list[str]:
    return [f"{name}'s {user}" for name, host in hosts.items() if name != but for user in host.seen["users"]]
