"""The hosts of a subject, whatever --limit says and whoever is asleep."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Inventory:
    groups: Mapping[str, list[str]]
    # Those that the play began with.
    play_hosts: list[str]
    # A host's variable as the inventory has it, without what a play or a role sets.
    variable: Callable[[str, str], Any]


@dataclass(frozen=True)
class Connection:
    # The name or address by which Ansible reaches the host.
    address: str
    is_local: bool


@dataclass(frozen=True)
class Members:
    # All the hosts of the groups, in the inventory's order.
    listed: list[str]
    absent: set[str]

    @property
    def present(self) -> list[str]:
        return [host for host in self.listed if host not in self.absent]


def members(inventory: Inventory, groups: list[str], states: Mapping[str, str], variable: str) -> Members:
    """`states` are those of the hosts whose settings were read. For the others, `variable` has the state."""
    listed = list(dict.fromkeys(host for group in groups for host in inventory.groups.get(group, [])))
    absent = {host for host, state in states.items() if state == "absent"}
    # A play that removes a role, as teardown.yml does, also means its hosts that are asleep.
    if absent == set(states) and any(inventory.variable(host, variable) != "absent" for host in states):
        absent.update(inventory.play_hosts)
    absent.update(
        host for host in listed if host not in states and inventory.variable(host, variable) == "absent"
    )
    return Members(listed, absent)
