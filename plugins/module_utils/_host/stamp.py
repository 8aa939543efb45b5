"""What comes with every stage's reply, so that a later subject with no work needs no call."""

from __future__ import annotations

import contextlib
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from . import budget
from .changes import Changes
from .digests import file_sha256
from .ledger import SYSTEM_STATE
from .messages import Message
from .problem import Problem


@dataclass(frozen=True)
class Stamp(Message):
    # The one that Ansible uses on the host.
    python: str
    # The checksum of the command `meshfleet`. It is empty if that cannot be run, and None if there is none.
    command: str | None
    # The subjects that have a claim in the budget.
    claimants: list[str]


def command_path(home: Path | None) -> Path:
    return (home or Path("/usr/local")) / "bin/meshfleet"


def read(home: Path | None) -> Stamp:
    command, checksum = command_path(home), None
    if os.path.lexists(command):
        checksum = ""
        with contextlib.suppress(OSError):
            if command.lstat().st_mode & 0o7777 == 0o755:
                checksum = file_sha256(command)
    claims = budget.read(Changes(check_mode=True, state=home or SYSTEM_STATE))
    return Stamp(sys.executable, checksum, sorted(claims))


def read_if_possible(home: Path | None) -> Stamp | None:
    """A stage does not fail for its stamp."""
    try:
        return read(home)
    except (OSError, Problem):
        return None
