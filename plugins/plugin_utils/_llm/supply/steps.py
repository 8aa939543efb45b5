"""The planning steps of supply.yml, which follow `needs.assign`."""

from __future__ import annotations

import secrets
from dataclasses import replace
from typing import Any

from ....module_utils._host.problem import Problem
from ....module_utils._llm.supply import contract
from ....module_utils._llm.supply.contract import Ending
from ..._fleet.run import FAIL, Run
from ..._problems import HostProblem
from .needs import Shortfall
from .spreading import Spreading, still_lacking


def plan_archives(run: Run[Any]) -> None:
    wanted: dict[str, list[str]] = {}
    for image in run.recall(Shortfall).images:
        if still_lacking(image, run.replies(contract.GATHER)) and not run.check_mode:
            wanted.setdefault(image.holder, []).append(image.name)
    run.give(contract.PACK_IMAGES, wanted)


def plan_spreading(run: Run[Any]) -> None:
    found = run.recall(Shortfall)
    # The replies of an earlier `assign` would still be there.
    gathered = run.replies(contract.GATHER) if found.files or found.images else {}
    archives = [item for items in run.replies(contract.PACK_IMAGES).values() for item in items]
    spreading = Spreading(found, gathered, archives, run.check_mode)
    run.keep(spreading)
    for host, share in spreading.shares.items():
        if share.sent or share.wanted:
            run.give(contract.CHECK_ROOM, {host: [*share.sent, *share.wanted]})
    if run.check_mode:
        return
    run.give(contract.SEND_FILES, {host: one.sent for host, one in spreading.shares.items() if one.sent})
    for host, job in spreading.jobs(secrets.token_hex(32)).items():
        # Only a host that asks the hub is sent its token.
        asks_hub = any(item.from_hub for item in job.wanted)
        run.give(contract.START_AGENT if asks_hub else replace(contract.START_AGENT, secrets=()), {host: job})
        run.give(contract.AWAIT_FILES, {host: sum(item.size for item in job.wanted)})


def end_spreading(run: Run[Any]) -> None:
    """What has arrived is recorded, and the agents are stopped, before any failure ends the run."""
    if run.check_mode:
        return
    spreading = run.recall(Spreading)
    replies = run.replies(contract.AWAIT_FILES)
    problems = {host: replies[host] for host in spreading.jobs("") if replies[host]}
    for host, share in spreading.shares.items():
        run.give(contract.RECORD_FILES, {host: Ending(share.recordings, share.images, bool(problems))})
    run.give(FAIL, {host: _summary(host, found) for host, found in problems.items()})


def _summary(host: str, problems: list[Problem]) -> str:
    """One fault mostly fails many files."""
    first = HostProblem.of(host, problems[0])
    return f"{first}\n  {len(problems) - 1} more did not arrive." if len(problems) > 1 else str(first)
