"""Whether a group can serve models. This needs no facts, so it comes before any change."""

from __future__ import annotations

from ...module_utils._host.problem import Problem
from .._fleet.inventory import Members
from .._problems import refusal

MOST_HOSTS = 32


def check(members: Members) -> None:
    leader, present = members.listed[0], members.present
    if present and leader not in present:
        remedy = "To move the models, run teardown.yml --tags llm, then list the new leader first."
        raise refusal(leader, [Problem("The leader is marked absent, and the other hosts are not.", remedy)])
    if len(present) > MOST_HOSTS:
        raise refusal(
            leader, [Problem(f"The models have {len(present)} hosts.", f"List at most {MOST_HOSTS}.")]
        )
