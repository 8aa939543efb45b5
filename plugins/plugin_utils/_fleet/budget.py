"""Whether a service fits in what its host has left."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils._host import network
from ...module_utils._host.machine import Machine
from ...module_utils._host.problem import Problem
from . import registry


def refuse_taken_ports(machine: Machine, wanted: Mapping[int, str]) -> None:
    """`wanted` has the variable that moves each port. A subject keeps its ports while its service is down."""
    users = {
        f"The role {registry.SUBJECTS[subject].role} has": network.port_numbers(claim.ports)
        for subject, claim in machine.budget.items()
        if subject in registry.SUBJECTS
    }
    users["Another program listens on"] = set(machine.foreign_ports)
    for user, ports in users.items():
        if taken := sorted(ports.intersection(wanted)):
            variables = " and ".join(sorted({wanted[port] for port in taken}))
            raise Problem(
                f"{user} port {', '.join(network.port_ranges(taken))}.",
                f"Set {variables} to a free port, or stop that program (`sudo ss -ltnp` names it).",
            )


def claimed_memory(machine: Machine) -> int:
    """Memory that other subjects have, in use or not."""
    return sum(claim.memory_bytes for claim in machine.budget.values())


def reserved_memory(machine: Machine) -> int:
    """Memory that the host shows as available, but that other subjects will take."""
    return sum(claim.reserved_bytes for claim in machine.budget.values())
