"""The command `meshfleet` on a controller: the hosts' own verbs, each run where it belongs."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from types import ModuleType

from ...module_utils._command import main as command
from ...module_utils._host.problem import Problem
from . import finding, options
from .calls import as_they_end
from .fleet import Fleet
from .printing import Stream
from .target import Sudo

# The roles whose hosts give a report. None is all.
REPORTS = {"jobs": ["batch"], "models": ["llm"], "top": None}
ON_NAMED_HOSTS = ("pause", "resume")
JOURNAL_READERS = frozenset({"adm", "systemd-journal"})


def main(words: Sequence[str]) -> int:
    return command.guarded(lambda: _run(options.split(words)), as_json="--json" in words)


def _run(given: options.Options) -> int:
    verb, arguments = command.parse(given.words, _extend)
    # Only now, since Ansible takes half a second to load.
    from .inventory import Inventory

    named = getattr(arguments, "named_hosts", [])
    fleet = Fleet(Inventory(given.for_ansible), [*given.hosts, *named])
    words = [word for word in given.words[1:] if word not in named]
    try:
        if command.is_report(verb):
            return _report(fleet, verb, arguments, [arguments.verb, *words])
        return _act(fleet, arguments, [arguments.verb, *words])
    finally:
        sys.stdout.flush()
        fleet.print_new_problems()


def _extend(parser: argparse.ArgumentParser) -> None:
    options.add_to(parser)
    if parser.get_default("verb") in ON_NAMED_HOSTS:
        parser.add_argument("named_hosts", metavar="HOST", nargs="*", help="the host, or a group")


def _report(fleet: Fleet, verb: ModuleType, arguments: argparse.Namespace, words: list[str]) -> int:
    if getattr(arguments, "job", None) is not None:
        hosts = [finding.job_host(fleet, arguments.job)]
    elif not (hosts := fleet.hosts(roles := REPORTS[arguments.verb])):
        cause = f"The inventory has no host in the group {' or '.join(roles or [])}."
        raise Problem(cause, "Add one, or name a host with --host.")
    (answers,) = fleet.ask((words, hosts))
    answers = fleet.without_refusals(answers)
    problems = [asdict(problem) for problem in fleet.problems]
    if not answers:
        if arguments.json:
            command.print_report(verb, {"problem": problems[-1], "unanswered": problems}, as_json=True)
        return 1
    command.print_report(verb, {**verb.merge(answers), "unanswered": problems}, as_json=arguments.json)
    return 0


def _act(fleet: Fleet, arguments: argparse.Namespace, words: list[str]) -> int:
    if arguments.verb in ON_NAMED_HOSTS:
        hosts = fleet.chosen or fleet.hosts()
        if not fleet.chosen and len(hosts) > 1:
            raise Problem(
                f"{arguments.verb} needs a host.", f"Name it: meshfleet {arguments.verb} {hosts[-1]}"
            )
        status = _pass_on(fleet, words, fleet.sudo_where_needed(hosts, frozenset()), is_prefixed=True)
        return status or int(bool(fleet.problems))
    if arguments.verb == "logs":
        hosts, is_model = finding.log_hosts(fleet, arguments.job)
        if is_model:
            return _pass_on(fleet, words, fleet.sudo_where_needed(hosts, JOURNAL_READERS), is_prefixed=True)
    else:
        hosts = [finding.job_host(fleet, arguments.job)]
    return _pass_on(fleet, words, dict.fromkeys(hosts), is_prefixed=False)


def _pass_on(fleet: Fleet, words: list[str], sudo: Mapping[str, Sudo | None], *, is_prefixed: bool) -> int:
    """Run the verb on each host of `sudo`, and print what it prints as it comes."""
    targets, streams, calls = fleet.targets(sudo), [], []
    width = max((len(target.name) for target in targets), default=0)
    for target in targets:
        prefix = f"{target.name:<{width}} | " if is_prefixed else ""
        output, errors = Stream(sys.stdout, prefix), Stream(sys.stderr, prefix)
        streams += [output, errors]
        changes, sinks = words[0] != "logs", (output.write, errors.write)
        calls.append(fleet.call(target, words, changes=changes, sudo=sudo[target.name], sinks=sinks))
    # Now, since `logs -f` may go on for hours.
    fleet.print_new_problems()
    statuses = []
    for call in as_they_end(calls):
        statuses.append(call.status if fleet.ran(call) else 1)
        fleet.print_new_problems()
    for stream in streams:
        stream.finish()
    return max(map(abs, statuses), default=1)
