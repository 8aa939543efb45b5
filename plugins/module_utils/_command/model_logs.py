"""`meshfleet logs MODEL`: what this host's rank has written to the journal."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import NoReturn

from .._host.host import NOT_FOUND, run_command
from .._host.problem import Problem
from .._host.text import printable
from .._llm import published

LINES = 200
# bin/meshfleet sets it, and asks every rank itself.
CONTROLLER_VARIABLE = "MESHFLEET_CONTROLLER"


def names() -> list[str]:
    with contextlib.suppress(OSError, Problem):
        return [rank.name for rank in published.ranks() if rank.name]
    return []


def show(name: str, follow: bool, last_lines: int | None = None) -> NoReturn:
    rank = next(rank for rank in published.ranks() if rank.name == name)
    # Without the right to read it, journalctl would show an empty log and succeed.
    allowed = run_command(["journalctl", "--system", "--quiet", "--lines=0"])
    if allowed.status == NOT_FOUND:
        raise Problem(f"The log of {name} is in the journal, and there is no journalctl.", "Install it.")
    if not allowed.ok:
        raise Problem(
            f"The log of {name} is in the system's journal, which you may not read.",
            "Run this with sudo, or on your controller.",
        )
    hosts = next((model.hosts for model in published.models() if model.name == name), [rank.head or ""])
    if (others := [host for host in hosts if host != rank.host]) and CONTROLLER_VARIABLE not in os.environ:
        note = f"{name} also runs on {', '.join(others)}. On your controller, this command shows all ranks."
        print(printable(note), file=sys.stderr, flush=True)
    lines = LINES if last_lines is None else last_lines
    options = ["--no-pager", "--no-hostname", "--quiet", "--output=short-iso", f"--lines={lines}"]
    os.execvp(
        "journalctl", ["journalctl", f"--unit={rank.unit}", *options, *(["--follow"] if follow else [])]
    )
