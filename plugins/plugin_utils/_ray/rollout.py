"""From the hosts' previews to the work of a run, and from its outcome to keeping or undoing it."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

from .._problems import HostProblem, refuse_any
from . import paths

Values = Mapping[str, Any]


def review(plan: Values, previews: Mapping[str, Values], *, head: str) -> dict[str, Any]:
    """`previews` are those of the hosts that are still in the run."""
    if not plan["hosts"]:
        return {"settled": True}
    refuse_any(_left_behind(plan, previews, head))
    paths.check(plan["hosts"], {name: preview["probes"] for name, preview in previews.items()})
    restarting = [name for name, preview in previews.items() if preview["restarts"]]
    if head in restarting:
        # A new head knows none of the old workers, which would take a minute to notice.
        restarting = [name for name in previews if not plan["hosts"][name]["is_new"]]
    cluster = previews.get(head, {}).get("cluster")
    is_up = bool(cluster and not cluster["problem"] and not cluster["missing"].keys() & previews.keys())
    return {
        "settled": is_up and not any(preview["pending"] for preview in previews.values()),
        "restarting": restarting,
        "switching": [name for name, preview in previews.items() if preview["switches"]],
        "awaited": {name: plan["members"][name] for name in previews},
    }


def _left_behind(plan: Values, previews: Mapping[str, Values], head: str) -> Iterator[HostProblem]:
    if head in plan["hosts"] and head not in previews:
        yield HostProblem(head, "The head has dropped out of this run.", "Mend that, and run this again.")
    elif plan["shared_change"]:
        for name in json.loads(plan["roster"]):
            if name not in previews:
                yield HostProblem(
                    name,
                    f"It is asleep, failed or outside the limit, and a change of {plan['shared_change']} "
                    "would lock it out. No node has switched.",
                    "Run this with it awake and ready. To do without it, list it with ray_state: absent.",
                )


def judge(
    plan: Values, work: Values, errors: Mapping[str, str], cluster: Values, *, head: str
) -> dict[str, Any]:
    """`errors` are from hosts that could not start. Returns why each is not up, and who goes back."""
    faults = {**cluster["missing"], **errors}
    going_back = list(work["switching"]) if faults.keys() & set(work["switching"]) else []
    if head in going_back:
        going_back = [name for name in work["awaited"] if not plan["hosts"][name]["is_new"]]
    return {"faults": faults, "going_back": going_back}
