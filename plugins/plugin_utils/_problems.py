"""Problems found on the controller, gathered so that one error lists them all."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from ..module_utils._host.problem import Problem

Result = TypeVar("Result")


@dataclass(frozen=True)
class HostProblem:
    host: str
    cause: str
    remedy: str

    @classmethod
    def of(cls, host: str, problem: Problem) -> HostProblem:
        return cls(host, problem.cause, problem.remedy)

    def __str__(self) -> str:
        return f"{self.host}: {self.cause}\n  Remedy: {self.remedy}"


class Refusal(Exception):
    def __init__(self, problems: list[HostProblem]) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems


def refusal(subject: str, problems: list[Problem]) -> Refusal:
    return Refusal([HostProblem.of(subject, problem) for problem in problems])


def for_each(hosts: Iterable[str], work: Callable[[str], Result]) -> dict[str, Result]:
    """One refusal lists the problem of every host that has one."""
    found, problems = {}, []
    for host in hosts:
        try:
            found[host] = work(host)
        except Problem as problem:
            problems.append(HostProblem.of(host, problem))
    refuse_any(problems)
    return found


def grouped(problems: Iterable[HostProblem]) -> list[HostProblem]:
    """Hosts with the same problem share it."""
    alike: dict[tuple[str, str], list[str]] = {}
    for problem in dict.fromkeys(problems):
        alike.setdefault((problem.cause, problem.remedy), []).append(problem.host)
    return [HostProblem(", ".join(hosts), cause, remedy) for (cause, remedy), hosts in alike.items()]


def refuse_any(problems: Iterable[HostProblem]) -> None:
    if found := list(dict.fromkeys(problems)):
        raise Refusal(found)
