"""One host's batch_* variables. The jobs are not among them: transfers.py reads those."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._batch.contract import Setup
from .._fleet.variables import Variables


@dataclass(frozen=True)
class Settings:
    state: str
    setup: Setup
    wait_timeout: int


def read(variables: Variables) -> Settings:
    variables.within("wait_timeout", 0, 10**9)
    variables.environment("install_environment")
    overrides: dict[str, str | bool | None] = {}
    if variables["state"] == "absent":
        # A sized job is cancelled at every size, and not only at those that it submits.
        overrides.update(state="cancelled", submit=None)
    elif variables["job_state"]:
        overrides["state"] = variables["job_state"]
    if variables["on_change"]:
        overrides["on_change"] = variables["on_change"]
    if variables["retry_failed"]:
        overrides["retry_failed"] = True
    variables["only"] = [name.strip() for name in variables["only"] if name.strip()]
    return variables.build(
        Settings,
        setup=variables.build(Setup, overrides=overrides, installs_command=variables["state"] != "absent"),
    )
