"""What crosses between the controller and a Ray node."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._compute.contract import Compute
from .._host.machine import Machine
from .._host.messages import Message
from .._host.network import Probe
from .._host.problem import Problem
from .._host.stages import Effect, Stage
from .node import Node, Roster


@dataclass(frozen=True)
class Setup(Message):
    """The settings that a host needs besides its node."""

    version: str
    python_version: str
    python: str | None
    pip_packages: list[str]
    wheelhouse_only: bool
    users: list[str]


@dataclass(frozen=True)
class Desired(Message):
    setup: Setup
    node: Node
    roster: Roster
    # Of the cluster's token. None asks the head for a new one.
    token_sha256: str | None
    # The members that are asleep or outside the limit, and so are not probed.
    left_out: list[str]
    # Restart it even if it is serving.
    restart: bool = False


@dataclass(frozen=True)
class LivingNode(Message):
    name: str
    address: str
    labels: dict[str, str]
    # Both have cpus, gpus and memory_bytes. `free` is None until Ray has reported the node's load.
    total: dict[str, float]
    free: dict[str, float] | None
    is_paused: bool = False


@dataclass(frozen=True)
class Cluster(Message):
    """As the head sees it. A worker knows only its roster."""

    nodes: list[LivingNode]
    roster: dict[str, str]
    # Why each awaited member is not there.
    missing: dict[str, str]
    # Why the head gave no answer.
    problem: Problem | None
    dashboard_url: str | None
    launcher: str
    log_hint: str


@dataclass(frozen=True)
class Preview(Message):
    # The stages that have work.
    pending: list[str]
    # Starting would restart a running node.
    restarts: bool
    # The node has, or will have, an earlier configuration to go back to.
    switches: bool
    probes: list[Probe]
    # From a head with nothing pending.
    cluster: Cluster | None


@dataclass(frozen=True)
class Observed(Message):
    machine: Machine
    shm_bytes: int
    node: Node | None
    previous_node: Node | None
    is_active: bool
    is_serving: bool
    # A worker's is left empty, since a large fleet would send it a thousand times.
    roster: Roster
    roster_digest: str
    token_sha256: str | None
    log_hint: str
    # The rest is only for a host that stays.
    compute: Compute | None = None
    # That of ray_python.
    python_version: str | None = None
    problems: list[Problem] = field(default_factory=list)
    # Against its stored node and roster. If the new plan is the same, this saves a round trip.
    preview: Preview | None = None


@dataclass(frozen=True)
class Idle(Message):
    # As the cluster knows the nodes that are about to stop.
    names: list[str]
    timeout: int
    # They are leaving a cluster that stays, so they are to take no new work meanwhile.
    drains: bool = False
    # A cluster that never came up has no work to speak of.
    silence_is_idle: bool = False


@dataclass(frozen=True)
class Awaited(Message):
    # Where the head must reach each member.
    members: list[Probe]
    timeout: int


@dataclass(frozen=True)
class NodeProof(Message):
    name: str
    tasks: int
    task_errors: list[str]
    object_from: str | None
    object: str | None
    gpus: list[str]
    is_paused: bool = False


@dataclass(frozen=True)
class Proof(Message):
    nodes: list[NodeProof]
    roster: dict[str, str]
    # Why no node ran.
    problem: Problem | None
    log_hint: str


SECRETS = ("wheelhouse", "index_url", "pip_index_url", "environment", "install_environment")

OBSERVE: Stage[Setup | None, Observed] = Stage("observe", Effect.NONE, SECRETS)
PREVIEW: Stage[Desired, Preview] = Stage("preview", Effect.NONE, SECRETS)
INSTALL: Stage[Desired, None] = Stage("install", Effect.HOST, SECRETS)
STOP: Stage[None, None] = Stage("stop", Effect.HOST)
START_HEAD: Stage[Desired, None] = Stage("start_head", Effect.HOST, SECRETS)
START: Stage[Desired, None] = Stage("start", Effect.HOST, (*SECRETS, "token"))
CONFIRM: Stage[Desired, None] = Stage("confirm", Effect.HOST, SECRETS)
ROLL_BACK: Stage[Setup, None] = Stage("roll_back", Effect.HOST)
DRAIN: Stage[None, None] = Stage("drain", Effect.HOST)
REMOVE: Stage[None, None] = Stage("remove", Effect.HOST)
STATUS: Stage[None, Cluster] = Stage("status", Effect.NONE)

# The role delegates these to the head, which may be outside the limit.
OBSERVE_HEAD: Stage[Setup | None, Observed] = Stage("observe_head", Effect.NONE)
HEAD_STATUS: Stage[None, Cluster] = Stage("head_status", Effect.NONE)
READ_TOKEN: Stage[None, str] = Stage("read_token", Effect.NONE, returns_secret=True)
AWAIT_IDLE: Stage[Idle, None] = Stage("await_idle", Effect.NONE)
AWAIT_MEMBERS: Stage[Awaited, Cluster] = Stage("await_members", Effect.NONE)
# The request is the seconds that the nodes get.
PROVE: Stage[int, Proof] = Stage("prove", Effect.NONE)
