"""The command `meshfleet`, which runs on a host without Ansible.

A verb is a module beside this one, with a line in VERBS. Only the verb that was asked for is loaded. It has:

EXAMPLES                 for its --help
add_arguments(parser)
run(arguments)           which prints, and returns an exit status or None. Or, for a report:
collect(arguments)       which returns plain JSON data, and prints nothing
show(data)               the lines of text for such data
merge({host: data})      the data of several hosts as one, for the controller
"""

from __future__ import annotations

import argparse
import importlib
import json
import os
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any, NoReturn

from .._host.problem import Problem, as_problem
from .._host.text import printable

VERBS = {
    "jobs": "List this host's jobs, or one job's points",
    "logs": "Show or follow the log of a job, a point or a model",
    "cancel": "Stop a job, or one of its points",
    "retry": "Run again what has failed or was cancelled in a job",
    "results": "Rank a job's points by their results",
    "top": "Show each host's real load, and what is reserved by whom",
    "models": "List the models, with their state and speed",
    "pause": "Take this machine back: it gets no new work",
    "resume": "Let this machine take work again",
}
EXAMPLES = """
meshfleet jobs               How far is each job?
meshfleet logs train -f      What are its points writing?
meshfleet results train      Which points are best so far?
meshfleet COMMAND --help     Options and examples
"""


class Parser(argparse.ArgumentParser):
    def __init__(self, name: str, description: str, examples: str) -> None:
        epilog = "\n  ".join(["examples:", *examples.strip().splitlines()])
        # With abbreviations, a new option could change what a user's script means.
        super().__init__(
            name, None, description, epilog, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
        )

    def error(self, message: str) -> NoReturn:
        raise Problem(f"{message[0].upper()}{message[1:]}.", f"See `{self.prog} --help`.")


def main() -> None:
    words = sys.argv[1:]
    sys.exit(guarded(lambda: _run(words), as_json="--json" in words))


def guarded(work: Callable[[], int | None], *, as_json: bool = False) -> int:
    """The exit status, with no traceback for a user's mistake, Ctrl-C or a reader that has had enough."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        status = work()
        sys.stdout.flush()
    except BrokenPipeError:
        # Or Python would complain when it flushes at its exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except Exception as error:
        problem = as_problem(error)
        print("\n".join(map(printable, str(problem).split("\n"))), file=sys.stderr)
        if as_json:
            print(json.dumps({"problem": problem.as_dict()}))
        return 1
    return status or 0


def parse(
    words: Sequence[str], extend: Callable[[Parser], object] = id
) -> tuple[ModuleType, argparse.Namespace]:
    """The verb's module and its arguments. It exits after --help. `extend` may add options to every verb."""
    if not words or words[0] in ("-h", "--help", "help"):
        if words[1:2] and words[1] in VERBS:
            return parse([words[1], "--help"], extend)
        _help(extend)
    name = words[0]
    if name not in VERBS:
        from .._host.suggestions import suggest

        raise Problem(f"{name} is not a command of meshfleet.", suggest(name, VERBS))
    verb = importlib.import_module(f".{name}", __package__)
    parser = Parser(f"meshfleet {name}", f"{VERBS[name]}.", verb.EXAMPLES)
    parser.set_defaults(verb=name, json=False)
    verb.add_arguments(parser)
    if is_report(verb):
        parser.add_argument("--json", action="store_true", help="print the same as JSON")
    extend(parser)
    # An option may stand between two names.
    return verb, parser.parse_intermixed_args(words[1:])


def is_report(verb: ModuleType) -> bool:
    return hasattr(verb, "collect")


def print_report(verb: ModuleType, data: Mapping[str, Any], *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(data, allow_nan=False))
    else:
        sys.stdout.writelines(f"{printable(line)}\n" for line in verb.show(data))


def _run(words: Sequence[str]) -> int | None:
    verb, arguments = parse(words)
    if not is_report(verb):
        status: int | None = verb.run(arguments)
        return status
    print_report(verb, verb.collect(arguments), as_json=arguments.json)
    return None


def _help(extend: Callable[[Parser], object]) -> NoReturn:
    listed = "".join(f"\n  {name:<9}{summary}" for name, summary in VERBS.items())
    parser = Parser("meshfleet COMMAND", f"See and steer the fleet.\n\ncommands:{listed}", EXAMPLES)
    extend(parser)
    parser.print_help()
    parser.exit()
