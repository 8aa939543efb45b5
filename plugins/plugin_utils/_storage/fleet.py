"""Whether an inventory can make one share. This needs no facts, so it comes before any change."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from .._fleet.inventory import Members
from .._problems import HostProblem, refuse_any
from .settings import Settings


def check(servers: list[str], members: Members, hosts: Mapping[str, Settings]) -> None:
    refuse_any(_problems(servers, members, hosts))


def _problems(servers: list[str], members: Members, hosts: Mapping[str, Settings]) -> Iterator[HostProblem]:
    first = next(iter(hosts))
    group = hosts[first].group
    if len(servers) != 1:
        cause = f"The group {group} has {len(servers)} hosts."
        yield HostProblem(", ".join(servers) or "all", cause, "Put in it the one host that holds the files.")
        return
    server = servers[0]
    if server in members.absent and members.present:
        yield HostProblem(
            server,
            f"Its share is to be removed, while {', '.join(members.present[:5])} would keep using it.",
            "Set storage_state: absent for all hosts, or run teardown.yml without --limit.",
        )
    reference = server if server in hosts else first
    for name, own in hosts.items():
        if name not in members.listed:
            remedy = f"Add it to one of the groups {', '.join([group, *own.client_groups])}."
            yield HostProblem(name, "It is neither the server nor a client.", remedy)
        for option in ("path", "existing"):
            here, there = getattr(own.setup, option), getattr(hosts[reference].setup, option)
            if here != there and own.state == "present":
                yield HostProblem(
                    name,
                    f"storage_{option} is {here} here, but {there} on {reference}.",
                    "Set it once for the whole fleet, in group_vars/all.",
                )
