"""What crosses between the controller and a host of the shared folder."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._host.machine import Machine
from .._host.messages import Message
from .._host.problem import Problem
from .._host.stages import Effect, Stage
from .node import Export, Node


@dataclass(frozen=True)
class Setup(Message):
    """The settings that a host needs besides its plan."""

    path: str
    existing: bool
    source: str | None
    users: list[str]
    # It is the host of the group storage.
    is_server: bool = False


@dataclass(frozen=True)
class Desired(Message):
    setup: Setup
    node: Node


@dataclass(frozen=True)
class Observed(Message):
    # The role has begun to change this host.
    is_set_up: bool
    node: Node | None
    export: Export | None
    is_published: bool
    has_ray: bool
    # The rest is only for a host that stays.
    machine: Machine | None = None
    # Its addresses on the fabric, with their prefix lengths.
    fabric: list[str] = field(default_factory=list)
    # On the server, the real path of the folder to export.
    folder: str | None = None
    problems: list[Problem] = field(default_factory=list)
    # The stages that have work, against the stored plans.
    pending: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Idle(Message):
    timeout: int
    # This host is about to unmount.
    here: bool
    # A Ray host is, and any of the cluster's jobs may use the share there next.
    in_cluster: bool


@dataclass(frozen=True)
class Trial(Message):
    setup: Setup
    # Of the folders that this host's accounts make. No other host or run has it.
    prefix: str
    # The folders to change, by whoever made them, or to remove.
    folders: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Written(Message):
    # By account.
    folders: dict[str, str]
    # Where the share is mounted, or the automount that leads to it.
    mount_point: str
    # Why it could not write.
    failure: str | None = None


@dataclass(frozen=True)
class Fault(Message):
    account: str
    folder: str
    # missing, unreadable, unwritable or silent.
    kind: str


@dataclass(frozen=True)
class Published(Message):
    path: str
    mount_point: str


@dataclass(frozen=True)
class Status(Message):
    node: Node | None
    export: Export | None
    free_bytes: int | None
    total_bytes: int | None
    problems: list[Problem]


OBSERVE: Stage[Setup | None, Observed] = Stage("observe", Effect.NONE)
AWAIT_IDLE: Stage[Idle, None] = Stage("await_idle", Effect.NONE)
# The request is whether to do it under running work.
UNMOUNT: Stage[bool, None] = Stage("unmount", Effect.HOST)
SERVE: Stage[Export, None] = Stage("serve", Effect.HOST)
MOUNT: Stage[Desired, None] = Stage("mount", Effect.HOST)
REMOVE: Stage[None, None] = Stage("remove", Effect.HOST)
PUBLISH: Stage[Published, None] = Stage("publish", Effect.HOST)
STATUS: Stage[None, Status] = Stage("status", Effect.NONE)

# The proof. Its last stage removes what its first has made.
WRITE: Stage[Trial, Written] = Stage("write", Effect.NONE)
CHANGE: Stage[Trial, list[Fault]] = Stage("change", Effect.NONE)
CLEAN: Stage[Trial, None] = Stage("clean", Effect.NONE)
