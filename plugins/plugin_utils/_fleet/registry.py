"""The subjects. No other shared code knows one by name."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    role: str
    # The inventory groups on which the playbooks run the role.
    groups: tuple[str, ...]
    # Other subjects' groups, on which the role also runs once its own have a host.
    client_groups: tuple[str, ...] = ()
    # Patterns for those of its units that are not named meshfleet-*.
    other_units: tuple[str, ...] = ()
    # In place of groups of its own: the subjects on whose hosts it runs.
    follows: tuple[str, ...] = ()


SUBJECTS = {
    "tailscale": Entry("tailscale", ("tailnet",), other_units=("tailscaled.service",)),
    "roce": Entry("roce_mesh", ("roce_ring",)),
    "ray": Entry("ray", ("ray_head", "ray_workers")),
    "storage": Entry(
        "storage",
        ("storage",),
        client_groups=("ray_head", "ray_workers"),
        other_units=("nfs-server.service", "srv-meshfleet-*"),
    ),
    "batch": Entry("batch", ("batch",)),
    "llm": Entry("llm", ("llm",)),
    "monitor": Entry("monitor", (), follows=("ray", "llm", "storage", "roce", "tailscale")),
}


def groups_of(roles: list[str] | None = None) -> list[str]:
    """The groups of these roles, or of all."""
    entries = [entry for entry in SUBJECTS.values() if not roles or entry.role in roles]
    entries += [SUBJECTS[name] for entry in entries for name in entry.follows]
    return list(dict.fromkeys(group for entry in entries for group in entry.groups))


def groups_in(inventory: Mapping[str, list[str]], roles: list[str] | None = None) -> list[str]:
    """The inventory's groups on which these roles run, or all."""
    found = groups_of(roles)
    for entry in SUBJECTS.values():
        if any(group in found and inventory.get(group) for group in entry.groups):
            found += entry.client_groups
    return [group for group in dict.fromkeys(found) if group in inventory]
