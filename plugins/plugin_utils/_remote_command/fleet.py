"""The command, run on the inventory's hosts. What keeps a host from answering is gathered in `problems`."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ...module_utils._host.problem import Problem
from .._problems import HostProblem
from . import scripts
from .calls import Call, Sink, run_all
from .printing import print_problems
from .target import Sudo, Target

if TYPE_CHECKING:
    from .inventory import Inventory

REPORT_SECONDS = 120
# Each host's data.
Answers = dict[str, dict[str, Any]]


class Fleet:
    def __init__(self, inventory: Inventory, chosen: Sequence[str]) -> None:
        self._inventory = inventory
        self.chosen = inventory.named(chosen)
        self.problems: list[HostProblem] = []
        self._printed = 0
        self._targets: dict[str, Target] = {}

    def hosts(self, roles: list[str] | None = None) -> list[str]:
        """Those of these roles, unless --host has chosen."""
        return self.chosen or self._inventory.members(roles)

    def ask(self, *questions: tuple[Sequence[str], Iterable[str]]) -> list[Answers]:
        """For each report, as (words, hosts), the hosts' answers. An answer may be a `problem`."""
        calls = [
            [self.call(target, [words[0], "--json", *words[1:]]) for target in self.targets(hosts)]
            for words, hosts in questions
        ]
        run_all([call for some in calls for call in some], seconds=REPORT_SECONDS)
        return [{call.target.name: data for call in some if (data := self._data(call))} for some in calls]

    def without_refusals(self, answers: Answers) -> Answers:
        for host, data in answers.items():
            if "problem" in data:
                self.problems.append(HostProblem(host, **data["problem"]))
        return {host: data for host, data in answers.items() if "problem" not in data}

    def call(
        self,
        target: Target,
        words: Sequence[str],
        *,
        changes: bool = False,
        sudo: Sudo | None = None,
        sinks: tuple[Sink, Sink] | None = None,
    ) -> Call:
        """A verb that `changes` something is left to finish if the connection breaks."""
        line = scripts.command(target.home, words, stops_with_session=not changes, sudo=sudo)
        password = sudo.password if sudo else None
        return Call(target, line, password=password, holds_input_open=not changes, sinks=sinks)

    def targets(self, hosts: Iterable[str]) -> list[Target]:
        """Without those that have a problem already."""
        hosts, faulty = list(hosts), {problem.host for problem in self.problems}
        known = faulty.union(self._targets)
        new, problems = self._inventory.targets(host for host in hosts if host not in known)
        self._targets.update(new)
        self.problems += problems
        return [self._targets[host] for host in hosts if host in self._targets and host not in faulty]

    def ran(self, call: Call) -> bool:
        if problem := call.problem():
            self.problems.append(HostProblem.of(call.target.name, problem))
        return not problem

    def print_new_problems(self) -> None:
        print_problems(self.problems[self._printed :])
        self._printed = len(self.problems)

    def sudo_where_needed(self, hosts: Iterable[str], enough: frozenset[str]) -> Mapping[str, Sudo | None]:
        """By host. An account in one of the groups `enough` needs none, nor does what a user installed."""
        accounts = [Call(target, scripts.describe_account(target.home)) for target in self.targets(hosts)]
        run_all(accounts, seconds=REPORT_SECONDS)
        found: dict[str, Sudo | None] = {}
        trials = []
        for call in filter(self.ran, accounts):
            target = call.target
            command, user, groups = call.output.decode(errors="replace").splitlines()[:3]
            if command != scripts.SYSTEM_COMMAND or user == "0" or enough.intersection(groups.split()):
                found[target.name] = None
                continue
            try:
                found[target.name] = sudo = target.sudo()
            except Problem as problem:
                self.problems.append(HostProblem.of(target.name, problem))
            else:
                # With its input closed, sudo cannot wait for a second try at the password.
                trials.append(Call(target, scripts.try_sudo(sudo), password=sudo.password))
        run_all(trials, seconds=REPORT_SECONDS)
        for call in filter(self.ran, trials):
            if call.status:
                remedy = "Give sudo's password with -K, or use an account that has sudo."
                cause = f"This needs root there, and sudo refused: {call.said}"
                self.problems.append(HostProblem(call.target.name, cause, remedy))
        return found

    def _data(self, call: Call) -> dict[str, Any] | None:
        if not self.ran(call):
            return None
        try:
            return dict(json.loads(call.output))
        except (ValueError, TypeError):
            cause = f"Its command gave no report, and ended with status {call.status}. {call.said}".strip()
            remedy = "Run site.yml or playbooks/batch.yml, which install it afresh."
            self.problems.append(HostProblem(call.target.name, cause, remedy))
            return None
