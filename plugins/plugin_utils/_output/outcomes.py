"""What tasks did on their hosts, worded so that hosts with the same outcome share one entry."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

NAMED_HOSTS = 6
# As a HostProblem prints itself.
HOST_PROBLEM = re.compile(r"^(\S+): (.+\n  Remedy: .+)$\n?", re.MULTILINE)


@dataclass(frozen=True)
class Outcome:
    status: str
    task: str
    text: str = ""
    diff: str = ""
    is_problem: bool = False


@dataclass(frozen=True)
class Host:
    name: str
    address: str = ""


def some_of(names: Sequence[str]) -> str:
    if len(names) <= NAMED_HOSTS:
        return ", ".join(names)
    return f"{', '.join(names[: NAMED_HOSTS - 1])} and {len(names) - NAMED_HOSTS + 1:,} more"


def duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def grouped(found: Iterable[tuple[Outcome, Host]]) -> list[tuple[Outcome, list[str]]]:
    """Each outcome with its hosts. Problems that differ only in their host's name or address are one."""
    exact: dict[Outcome, list[Host]] = {}
    for outcome, host in found:
        exact.setdefault(outcome, []).append(host)
    alike: dict[Outcome, list[Outcome]] = {}
    for outcome, hosts in exact.items():
        key = _without_host(outcome, hosts[0]) if outcome.is_problem and len(hosts) == 1 else outcome
        alike.setdefault(key, []).append(outcome)
    return [
        (key if len(outcomes) > 1 else outcomes[0], _names(host for one in outcomes for host in exact[one]))
        for key, outcomes in alike.items()
    ]


def _names(hosts: Iterable[Host]) -> list[str]:
    return sorted({host.name for host in hosts if host.name})


def _without_host(outcome: Outcome, host: Host) -> Outcome:
    def mask(word: re.Match[str]) -> str:
        return "HOST" if word[0] in (host.name, host.address) else word[0]

    return replace(outcome, text=re.sub(r"\w+(?:[-.:]+\w+)*", mask, outcome.text))


def without_own_name(text: str, host: Host) -> str:
    """The heading names the host, and without its name the text can equal another host's."""
    if len(HOST_PROBLEM.findall(text)) > 1 or not text.startswith(f"{host.name}: "):
        return text
    return text.removeprefix(f"{host.name}: ").replace("\n  Remedy: ", "\nRemedy: ")


def without_repeats(text: str, was_shown: Callable[[str], bool]) -> str:
    """In a list of hosts' problems, join those that are the same, and leave out those shown before."""
    hosts: dict[str, list[str]] = {}
    listed = list(HOST_PROBLEM.finditer(text))
    if not listed or HOST_PROBLEM.sub("", text).strip():
        return text
    for match in listed:
        if not was_shown(match[0]):
            hosts.setdefault(match[2], []).append(match[1])
    return "\n".join(f"{', '.join(names)}: {problem}" for problem, names in hosts.items()) or "See above."


def heading(outcome: Outcome, hosts: Sequence[str]) -> str:
    # Whoever has to act on a text needs every name.
    names = ", ".join(hosts) if outcome.text or outcome.diff else some_of(hosts)
    return f"{outcome.status}: {outcome.task}" + (f" [{names}]" if names else "")


def indented(text: str) -> str:
    return textwrap.indent(text, "  ")
