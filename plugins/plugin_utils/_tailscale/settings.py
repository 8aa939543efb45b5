"""One host's tailscale_* variables."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...module_utils._host.problem import Problem
from ...module_utils._tailscale import desired
from ...module_utils._tailscale.desired import Desired
from .._fleet.variables import Variables


@dataclass(frozen=True)
class Settings:
    state: str
    # Without its key. None on a host that leaves.
    desired: Desired | None
    repository: str
    timeout: int
    expiry_warning_days: int


def read(variables: Variables) -> Settings:
    wanted = None
    if variables["state"] == "present":
        variables.convert("repository", desired.checked_repository)
        try:
            wanted = replace(desired.parse({name: variables[name] for name in desired.OPTIONS}), key="")
        except Problem as problem:
            variables.problems.append(problem)
    return variables.build(Settings, desired=wanted)
