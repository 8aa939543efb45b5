"""The subjects. No other shared code knows one by name."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    role: str
    # The inventory groups on which the playbooks run the role.
    groups: tuple[str, ...]


SUBJECTS = {
    "tailscale": Entry("tailscale", ("tailnet",)),
    "roce": Entry("roce_mesh", ("roce_ring",)),
    "ray": Entry("ray", ("ray_head", "ray_workers")),
    "batch": Entry("batch", ("batch",)),
    "llm": Entry("llm", ("llm",)),
}


def groups_of(roles: list[str] | None = None) -> list[str]:
    """The groups of these roles, or of all."""
    entries = (entry for entry in SUBJECTS.values() if not roles or entry.role in roles)
    return [group for entry in entries for group in entry.groups]
