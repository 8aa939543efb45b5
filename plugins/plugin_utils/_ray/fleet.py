"""Whether an inventory can make one cluster. This needs no facts, so it comes before any change."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ...module_utils._ray.contract import Setup
from ...module_utils._ray.node import Node
from .._problems import HostProblem, refuse_any
from .settings import Settings

MOST_HOSTS = 5000


def check(heads: list[str], hosts: Mapping[str, Settings]) -> None:
    refuse_any(_problems(heads, hosts))


def _problems(heads: list[str], hosts: Mapping[str, Settings]) -> Iterator[HostProblem]:
    present = {name: settings for name, settings in hosts.items() if settings.state == "present"}
    if len(hosts) > MOST_HOSTS:
        yield HostProblem("all", f"There are {len(hosts)} Ray hosts.", f"Use at most {MOST_HOSTS}.")
    elif len(heads) > 1:
        yield HostProblem(
            ", ".join(heads),
            "A cluster has one head.",
            "Keep one in ray_head, and move the rest to ray_workers.",
        )
    elif not heads:
        yield HostProblem(", ".join(hosts), "There are workers but no head.", "Put one host in ray_head.")
    elif present and heads[0] in hosts and heads[0] not in present:
        yield HostProblem(
            heads[0], "The head is absent while it has workers.", "Set ray_state: absent on the workers too."
        )
    elif present:
        reference = heads[0] if heads[0] in present else next(iter(present))
        for name, settings in present.items():
            yield from version_mismatches(name, settings.setup, reference, present[reference].setup)
            if settings.embedded and (len(present) > 1 or name != heads[0]):
                yield HostProblem(name, "An embedded node cannot join others.", "Remove ray_embedded.")


def version_mismatches(
    name: str, own: Setup, reference: str, expected: Setup | Node
) -> Iterator[HostProblem]:
    for option in ("version", "python_version"):
        here, there = getattr(own, option), getattr(expected, option)
        if here != there:
            yield HostProblem(
                name,
                f"ray_{option} is {here} here, but {there} on {reference}.",
                "Set it once for the whole fleet, in group_vars/all.",
            )
