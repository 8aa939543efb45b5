"""Whether an inventory can serve one model. This needs no facts, so it comes before any change."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from .._fleet.inventory import Members
from .._problems import HostProblem, refuse_any
from .settings import Settings

MOST_HOSTS = 32


def check(members: Members, hosts: Mapping[str, Settings]) -> None:
    if members.present:
        refuse_any(_problems(members.listed[0], members.present, hosts))


def _problems(leader: str, present: list[str], hosts: Mapping[str, Settings]) -> Iterator[HostProblem]:
    if leader not in present:
        remedy = "To move the model, run teardown.yml --tags llm, then list the new leader first."
        yield HostProblem(leader, "The leader is marked absent, and its workers are not.", remedy)
    elif len(present) > MOST_HOSTS:
        yield HostProblem(leader, f"The model has {len(present)} hosts.", f"List at most {MOST_HOSTS}.")
    elif leader in hosts and not hosts[leader].model:
        yield HostProblem(leader, "llm_model is not set.", "Name a GGUF file in it.")
