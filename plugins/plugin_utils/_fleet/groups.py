"""A misspelt group or host would be skipped without a word, so it is refused."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from .._problems import HostProblem, refuse_any

# Ansible's INI reader takes it for a part of the first line.
BOM = "\ufeff"
WITHOUT_BOM = "save it as UTF-8 without a byte-order mark (BOM)."


def check(groups: Mapping[str, list[str]], known: list[str]) -> None:
    refuse_any(_misspelt(groups, known))
    refuse_any(
        HostProblem(host[1:], "Its line was read as another host's.", f"Open the INI file, and {WITHOUT_BOM}")
        for host in groups["all"]
        if host.startswith(BOM) and host != BOM
    )
    if not any(groups.get(name) for name in known):
        remedy = f"Put hosts in any of the groups {', '.join(known)}. If an INI file has them, {WITHOUT_BOM}"
        refuse_any([HostProblem("all", "The inventory gives no host anything to do.", remedy)])


def _misspelt(groups: Mapping[str, list[str]], known: list[str]) -> Iterator[HostProblem]:
    meant = {_loosely(name): name for name in known}
    for name, hosts in groups.items():
        if right := meant.get(_loosely(name)):
            members = set(groups.get(right, []))
            if left_out := [host for host in hosts if host not in members]:
                cause = f"The group {name} is not {right}, so it would be ignored."
                yield HostProblem(", ".join(left_out), cause, f"Rename it to {right}.")


def _loosely(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower()).removesuffix("s")
