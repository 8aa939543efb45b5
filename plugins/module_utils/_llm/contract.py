"""What crosses between the controller and a model's host."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .._compute.contract import Compute
from .._host.budget import Claim
from .._host.machine import Machine
from .._host.messages import Message
from .._host.network import Probe
from .._host.problem import Problem
from .._host.stages import Effect, Stage
from .node import Leader, Node
from .stored_plan import Device, StoredPlan
from .supply.contract import Holdings


@dataclass(frozen=True)
class Setup(Message):
    """The settings that decide which llama.cpp a host gets."""

    accelerator: str
    binaries: str | None
    environment: dict[str, str]


@dataclass(frozen=True)
class Toolkit(Message):
    """What CMake needs to build for a GPU."""

    version: str = ""
    options: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Resources(Message):
    compute: Compute
    available_bytes: int
    # Each cabled interface's address, with its prefix length.
    fabric: dict[str, str]
    builds: list[str]
    accelerator: str
    toolkit: Toolkit
    # Hosts that agree in this can run one another's build. Only its digest is used.
    kind: list[Any]


@dataclass(frozen=True)
class Desired(Message):
    node: Node
    # The one through which the firewall admits its clients.
    interface: str
    claim: Claim
    # For the leader.
    plan: StoredPlan | None


@dataclass(frozen=True)
class Preview(Message):
    # The stages that have work.
    pending: list[str]
    # The service's files differ from the plan.
    restarts: bool = False
    # It still has what an earlier change saved.
    is_unconfirmed: bool = False
    # It is a leader that answers.
    is_serving: bool = False


@dataclass(frozen=True)
class Observed(Message):
    machine: Machine
    node: Node | None
    is_active: bool
    # It is a worker to which a leader is connected.
    is_led: bool
    holdings: Holdings = field(default_factory=Holdings)
    # A host that stays has either its resources, or the problem that keeps it from serving.
    resources: Resources | None = None
    problem: Problem | None = None
    plan: StoredPlan | None = None
    # What the host is set up as, and a preview against that. If the new plan is the same, the run is over.
    stored: Desired | None = None
    preview: Preview | None = None


@dataclass(frozen=True)
class Recipe(Message):
    # A source archive. On the controller, None stands for the pinned one.
    archive: str | None
    version: str
    options: list[str]
    environment: dict[str, str]


@dataclass(frozen=True)
class Build(Message):
    name: str
    # Unless the host has it, it comes from one of: the user's folder, the source, another host's archive.
    binaries: str | None = None
    recipe: Recipe | None = None
    packed: str | None = None
    # Where to write such an archive.
    pack_to: str | None = None


@dataclass(frozen=True)
class SharedBuild(Message):
    build: Build
    # Other hosts of its kind lack it.
    is_wanted: bool


@dataclass(frozen=True)
class Benchmark(Message):
    build: str
    accelerator: str
    threads: int
    environment: dict[str, str]
    # These keep their figures.
    known: dict[str, Device]
    # What the running model takes of each device, which counts as free.
    held: dict[str, int]
    # The workers whose round trip is wanted.
    targets: list[Probe]


@dataclass(frozen=True)
class Measured(Message):
    version: str
    devices: dict[str, Device]
    # In seconds, by address. None if there was no answer.
    round_trips: dict[str, float | None]


@dataclass(frozen=True)
class Completion(Message):
    text: str
    tokens_per_second: float


@dataclass(frozen=True)
class Serving(Message):
    node: Leader
    plan: StoredPlan
    is_ready: bool
    # The bytes of each buffer that llama.cpp has made.
    loaded: dict[str, int]
    completion: Completion | None = None


@dataclass(frozen=True)
class Weights(Message):
    problems: list[Problem] = field(default_factory=list)
    # Checksums: of the model's large tensors on a leader whose files are sound, and of a worker's cache.
    tensors: list[str] | None = None
    cached: list[str | None] = field(default_factory=list)


@dataclass(frozen=True)
class Status(Message):
    is_active: bool
    # From a leader.
    serving: Serving | None
    weights: Weights = field(default_factory=Weights)


OBSERVE: Stage[Setup | None, Observed] = Stage("observe", Effect.NONE, ("api_key",))
# It holds the lock, since a build beside it would spoil its figures.
MEASURE: Stage[Benchmark, Measured] = Stage("measure", Effect.HOST)
PREVIEW: Stage[Desired, Preview] = Stage("preview", Effect.NONE, ("api_key",))
# The request is whether the model answers. The reply is the node that a rollback would start.
SAVE: Stage[bool, Node | None] = Stage("save", Effect.HOST)
# The request of these three is the seconds to wait. With None, the stop ends running requests.
AWAIT_IDLE: Stage[int, None] = Stage("await_idle", Effect.NONE)
AWAIT_READY: Stage[int, None] = Stage("await_ready", Effect.NONE)
STOP_LEADER: Stage[int | None, None] = Stage("stop_leader", Effect.HOST)
STOP: Stage[None, None] = Stage("stop", Effect.HOST)
START: Stage[Desired, None] = Stage("start", Effect.HOST, ("api_key",))
# The request is the build that stays.
CONFIRM: Stage[str, None] = Stage("confirm", Effect.HOST)
# The request is the earlier node's claim, if that may differ.
ROLL_BACK: Stage[Claim | None, None] = Stage("roll_back", Effect.HOST)
RETIRE: Stage[None, None] = Stage("retire", Effect.HOST)
REMOVE: Stage[None, None] = Stage("remove", Effect.HOST)
STATUS: Stage[None, Status] = Stage("status", Effect.NONE)
PROVE: Stage[None, Status] = Stage("prove", Effect.NONE)

# These run on the controller, in transfers.py.
BUILD: Stage[SharedBuild, None] = Stage("build", Effect.HOST)
COPY_BUILD: Stage[str, None] = Stage("copy_build", Effect.HOST)

# Only transfers call these.
INSTALL: Stage[Build, None] = Stage("install", Effect.HOST)
