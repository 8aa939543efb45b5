"""The monitor's stages, and what each takes and returns."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._host.machine import Machine
from .._host.messages import Message
from .._host.problem import Problem
from .._host.stages import Effect, Stage
from .node import Node


@dataclass(frozen=True)
class Observed(Message):
    machine: Machine
    node: Node | None
    # The service runs as that node and the webhook's URL say.
    is_converged: bool
    exporters: dict[str, str]
    login_user: str


@dataclass(frozen=True)
class Command(Message):
    sha256: str
    # In base64. It is left out if the host has it, and in check mode.
    content: str | None


@dataclass(frozen=True)
class Desired(Message):
    # None removes each.
    command: Command | None
    node: Node | None


@dataclass(frozen=True)
class Status(Message):
    node: Node | None
    is_running: bool = False
    # The member that sends the alerts, as far as this host knows.
    sender: str | None = None
    # The hosts that each trouble concerns, and its message.
    troubles: list[tuple[list[str], str]] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


@dataclass(frozen=True)
class Proof(Message):
    status: Status
    peers: int = 0
    samples: int = 0
    has_posted: bool = False
    problems: list[Problem] = field(default_factory=list)


OBSERVE: Stage[None, Observed] = Stage("observe", Effect.NONE, secrets=("notify",))
CONVERGE: Stage[Desired, None] = Stage("converge", Effect.HOST, secrets=("notify",))
STATUS: Stage[None, Status] = Stage("status", Effect.NONE)
# With True, the host also posts a test event.
PROVE: Stage[bool, Proof] = Stage("prove", Effect.NONE)
