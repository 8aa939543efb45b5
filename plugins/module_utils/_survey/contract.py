"""What the playbooks ask of a host for no subject in particular."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._compute.contract import Compute
from .._host.messages import Message
from .._host.stages import Effect, Stage


@dataclass(frozen=True)
class Command(Message):
    argv: list[str]
    status: int
    stdout: str
    stderr: str


@dataclass(frozen=True)
class Record(Message):
    """What host code saw through its `Host`. Paths have no links in them."""

    commands: list[Command] = field(default_factory=list)
    # None for a file that was not read, or that may hold a secret.
    files: dict[str, str | None] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    links: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Absent(Message):
    subject: str
    # Its ledger's folder, if it runs without root.
    home: str | None
    # Patterns of its units.
    units: list[str]


@dataclass(frozen=True)
class Wanted(Message):
    # The ledger's folders of the subjects that run without root.
    homes: list[str]
    # Patterns of the units whose logs to read.
    units: list[str]


@dataclass(frozen=True)
class System(Message):
    record: Record
    compute: Compute | None
    # By unit or file. They are raw, since only the controller knows all the fleet's secrets.
    logs: dict[str, str]
    # Each secret that the host stores, with its name.
    secrets: dict[str, str] = field(repr=False)
    # What could not be gathered, and why.
    gaps: list[str]
    # For pseudonyms.
    hostname: str
    users: list[str]
    domains: list[str]


# The reply has what is left of each subject.
REMAINS: Stage[list[Absent], dict[str, list[str]]] = Stage("remains", Effect.NONE)
SYSTEM: Stage[Wanted, System] = Stage("system", Effect.NONE, returns_secret=True)
