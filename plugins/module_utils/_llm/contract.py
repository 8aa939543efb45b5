"""What crosses between the controller and a model's host. Models go by their slugs."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .._compute.contract import Compute
from .._host.machine import Machine
from .._host.messages import Message
from .._host.network import Probe
from .._host.problem import Problem
from .._host.stages import Effect, Stage
from .._roce.published import Membership
from .environments import Environment
from .gateway.contract import Gateway
from .node import Node, Nodes
from .record import Record
from .state import STOPPED, State
from .stored_plan import Device
from .supply.contract import Holdings, Unused


@dataclass(frozen=True)
class Setup(Message):
    """The settings that decide which llama.cpp a host gets."""

    accelerator: str
    binaries: str | None
    environment: dict[str, str]
    # Other engines need no compiler.
    runs_llama: bool = True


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
    membership: Membership | None
    builds: list[str]
    environments: list[str]
    holdings: Holdings
    accelerator: str
    toolkit: Toolkit
    # Hosts that agree in this can run one another's build. Only its digest is used.
    kind: list[Any]


@dataclass(frozen=True)
class Part(Message):
    """Of one model on one host."""

    node: Node
    # For its head.
    record: Record | None


@dataclass(frozen=True)
class Found(Part):
    state: State
    # It is a worker to which a head is connected.
    is_led: bool
    # The bytes of each buffer that llama.cpp has made.
    loaded: dict[str, int]

    @property
    def is_active(self) -> bool:
        return self.state.phase != STOPPED


@dataclass(frozen=True)
class Desired(Message):
    # Any other part that the host has stays as it is.
    parts: dict[str, Part]
    # The bytes of each pool that the models which unload may share.
    room: dict[str, int]


@dataclass(frozen=True)
class PartPreview(Message):
    # The service's files differ from the plan.
    restarts: bool
    # It still has what an earlier change saved.
    is_unconfirmed: bool


@dataclass(frozen=True)
class Preview(Message):
    # The stages that have work.
    pending: list[str]
    parts: dict[str, PartPreview] = field(default_factory=dict)


@dataclass(frozen=True)
class Observed(Message):
    machine: Machine
    parts: dict[str, Found]
    gateway: Gateway | None
    room: dict[str, int]
    # A host that stays has either its resources, or the problem that keeps it from serving.
    resources: Resources | None = None
    problem: Problem | None = None
    # Against what the host has stored. If the new plan is the same, the run is over.
    preview: Preview | None = None

    @property
    def nodes(self) -> Nodes:
        return {slug: found.node for slug, found in self.parts.items()}


@dataclass(frozen=True)
class Target(Message):
    """A host that this one has to reach, and what to say if it cannot."""

    probe: Probe
    problem: Problem


@dataclass(frozen=True)
class Preparation(Message):
    targets: list[Target]
    environments: list[Environment]
    has_gateway: bool


@dataclass(frozen=True)
class Wait(Message):
    slugs: list[str]
    # With None, a stop ends running requests.
    seconds: int | None


@dataclass(frozen=True)
class Rollback(Message):
    slugs: list[str]
    room: dict[str, int]


@dataclass(frozen=True)
class Opening(Message):
    gateway: Gateway
    # After a rollback, a new key waits for the next try.
    keeps_key: bool = False


@dataclass(frozen=True)
class Finish(Message):
    confirming: list[str]
    retiring: list[str]
    # The builds and environments that stay beside those in use. With None, all stay.
    software: list[str] | None
    prunes: bool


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
class Answer(Message):
    """To a request through the gateway."""

    # A completion, or an embedding's size. None if there was no answer.
    text: str | None
    tokens_per_second: float | None = None
    error: str | None = None


@dataclass(frozen=True)
class Weights(Message):
    problems: list[Problem] = field(default_factory=list)
    # Checksums: of the model's large tensors on a head whose files are sound, and of a worker's cache.
    tensors: list[str] | None = None
    cached: list[str | None] = field(default_factory=list)


@dataclass(frozen=True)
class Status(Message):
    parts: dict[str, Found]
    gateway: Gateway | None
    is_gateway_active: bool
    unused: list[Unused]
    # From verify.yml.
    answers: dict[str, Answer] = field(default_factory=dict)
    weights: dict[str, Weights] = field(default_factory=dict)


INDEX_SECRETS = ("index_url", "wheelhouse", "install_environment")

OBSERVE: Stage[Setup | None, Observed] = Stage("observe", Effect.NONE, ("api_key",))
PREPARE: Stage[Preparation, None] = Stage("prepare", Effect.HOST, INDEX_SECRETS)
# It holds the lock, since a build beside it would spoil its figures.
MEASURE: Stage[Benchmark, Measured] = Stage("measure", Effect.HOST)
PREVIEW: Stage[Desired, Preview] = Stage("preview", Effect.NONE)
AWAIT_IDLE: Stage[Wait, None] = Stage("await_idle", Effect.NONE)
# The request is whether each model answers. The reply has the nodes that a rollback would start.
SAVE: Stage[dict[str, bool], dict[str, Node | None]] = Stage("save", Effect.HOST)
STOP_HEADS: Stage[Wait, None] = Stage("stop_heads", Effect.HOST)
STOP: Stage[list[str], None] = Stage("stop", Effect.HOST)
# These two reply with the fault of each model that has one.
START: Stage[Desired, dict[str, str]] = Stage("start", Effect.HOST)
AWAIT_READY: Stage[Wait, dict[str, str]] = Stage("await_ready", Effect.NONE)
ROLL_BACK: Stage[Rollback, None] = Stage("roll_back", Effect.HOST)
OPEN: Stage[Opening, None] = Stage("open", Effect.HOST, ("api_key",))
FINISH: Stage[Finish, None] = Stage("finish", Effect.HOST)
REMOVE: Stage[None, None] = Stage("remove", Effect.HOST)
STATUS: Stage[None, Status] = Stage("status", Effect.NONE)
PROVE: Stage[None, Status] = Stage("prove", Effect.NONE)

# These run on the controller, in transfers.py.
BUILD: Stage[SharedBuild, None] = Stage("build", Effect.HOST)
COPY_BUILD: Stage[str, None] = Stage("copy_build", Effect.HOST)

# Only transfers call this.
INSTALL: Stage[Build, None] = Stage("install", Effect.HOST)
