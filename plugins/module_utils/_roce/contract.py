"""What crosses between the controller and a host of the fabric."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._host.messages import Message
from .._host.problem import Problem
from .._host.stages import Effect, Stage

# Of the ports that we configure, unless the user or the far end has another.
MTU = 9000
# The hairpin queues that a card relays through.
QUEUES, QUEUE_SIZE = 4, 8192
# The service that sparkring's instructions install.
HAND_INSTALLED = "dsv41-mesh"
# An NCCL library with sparkring's patch holds this text.
NCCL_PATCH_MARK = "SWITCHLESS_RING_ONLY"
NO_PORTS = (
    "No ConnectX port was found. A DGX Spark takes its card off the bus while no cable is plugged in. "
    "Other RDMA Ethernet ports must be described in the inventory."
)


@dataclass(frozen=True)
class Place(Message):
    """An interface's physical port, and its PCIe half."""

    port: int
    function: int


@dataclass(frozen=True)
class Setup(Message):
    """The settings that a host needs besides its plan."""

    # Those that are not ConnectX ports, by interface.
    ports: dict[str, Place]
    # The user's program. Without one, ours is built from the source.
    marker: str | None
    marker_source: str
    nccl_library: str | None
    undo_timeout: int


@dataclass(frozen=True)
class PortFacts(Message):
    """As the module cx7_facts documents them. None is a value that could not be read."""

    port: int
    function: int
    rdma_device: str
    pci: str | None
    connectx: bool
    firmware: str | None
    enabled: bool
    state: str
    carrier_changes: int | None
    speed_mbps: int | None
    mac: str
    mtu: int | None
    ipv4: str | None
    gid_index: int | None
    settled_gid_index: int | None
    roce_mtu: int | None
    tc_offload: bool | None
    tc_offload_fixed: bool | None
    steering_mode: str | None
    eswitch_mode: str | None
    hairpin_num_queues: int | None
    hairpin_queue_size: int | None
    trust: str | None
    rx_out_of_buffer: int | None
    out_of_sequence: int | None
    packet_seq_err: int | None
    # Why each value could not be read.
    unknown: dict[str, str]


@dataclass(frozen=True)
class HostFacts(Message):
    management_netdev: str | None
    ports: dict[str, PortFacts]


@dataclass(frozen=True)
class Assignment(Message):
    """An address that we keep in the network manager's files."""

    ipv4: str
    rdma_device: str
    # The user had given it, by hand or in a file that is now set aside.
    adopted: bool
    mtu: int = MTU


@dataclass(frozen=True)
class PlannedPort(Message):
    rdma_device: str
    port: int
    function: int
    ipv4: str
    gid_index: int
    # The MAC of each other address on its link.
    neighbours: dict[str, str]
    mtu: int = MTU


@dataclass(frozen=True)
class MeshPlan(Message):
    """What a host stores, and its keeper restores. It is empty on a host without a mesh."""

    ports: dict[str, PlannedPort] = field(default_factory=dict)
    # The RDMA device of each interface that has no cable.
    spare: dict[str, str] = field(default_factory=dict)
    # Both are the commands that add them.
    routes: list[list[str]] = field(default_factory=list)
    rules: list[list[str]] = field(default_factory=list)
    # The devices that need a marker process. There are none unless the cards relay.
    markers: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    # Read these with `ranks.from_stored`, since a stored plan may lack them.
    shape: str = ""
    rank: int = 0
    size: int = 0


@dataclass(frozen=True)
class Desired(Message):
    """A host that leaves has no addresses and an empty mesh."""

    setup: Setup
    addresses: dict[str, Assignment]
    mesh: MeshPlan
    # The users of RDMA on the other hosts, whose traffic this one may be relaying.
    remote_users: list[str]
    # The network files to set aside, each with the ports that it configures.
    take_over: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Probing(Message):
    ports: dict[str, Place]
    # Turn on the ports that are off, until the probes end.
    enable: bool
    # Also send frames of several sizes, up to each port's MTU.
    sizes: bool = False


@dataclass(frozen=True)
class Probed(Message):
    # The MACs whose probes reached the port.
    heard: list[str]
    # How often its carrier changed meanwhile.
    flaps: int
    # The largest frame from each MAC, once it has tried every size a few times.
    largest: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Survey(Message):
    setup: Setup
    # How long to wait for ports that have no link yet.
    link_timeout: int


@dataclass(frozen=True)
class Obstacles(Message):
    """What the host lacks for any fabric, for relays, and for relays in its card."""

    always: list[Problem] = field(default_factory=list)
    relays: list[Problem] = field(default_factory=list)
    offload: list[Problem] = field(default_factory=list)


@dataclass(frozen=True)
class Gathered(Message):
    facts: HostFacts
    nccl_patched: bool | None


@dataclass(frozen=True)
class Observed(Message):
    facts: HostFacts
    probed: dict[str, Probed]
    addresses: dict[str, Assignment]
    plan: MeshPlan
    # What else configures each port.
    claims: dict[str, list[str]]
    has_manager: bool
    # Of every interface, with their prefix lengths.
    ipv4: dict[str, list[str]]
    networks: list[str]
    users: list[str]
    hand_installed: bool
    nccl_patched: bool | None
    # The claiming files that could be set aside, each with what it configures besides RDMA ports.
    movable: dict[str, list[str]] = field(default_factory=dict)
    # The interfaces that have an address from DHCP.
    leased: list[str] = field(default_factory=list)
    obstacles: Obstacles = field(default_factory=Obstacles)
    # No stage has work for its stored plan and addresses. If the new ones are the same, this saves a preview.
    is_converged: bool = False
    # The rest is only from a diagnosis.
    drift: list[Problem] = field(default_factory=list)
    unusable: dict[str, Problem] = field(default_factory=dict)
    docker_drops_forwarding: bool = False
    has_gpu: bool = False


@dataclass(frozen=True)
class Preview(Message):
    # The stages that have work, and why any would refuse.
    pending: list[str]
    problems: list[Problem]


@dataclass(frozen=True)
class Server(Message):
    """The far end of a perftest run."""

    argv: list[str]
    tcp_port: int
    # The client's addresses.
    admit: list[str]


@dataclass(frozen=True)
class Servers(Message):
    runs: list[Server]
    lifetime_seconds: int


@dataclass(frozen=True)
class Client(Message):
    """The near end of both runs over one path."""

    path: str
    latency_argv: list[str]
    bandwidth_argv: list[str]


@dataclass(frozen=True)
class Clients(Message):
    paths: list[Client]
    timeout: int


@dataclass(frozen=True)
class Measured(Message):
    latency_us: float | None = None
    gbps: float | None = None
    error: str | None = None
    # False if the two ends never shook hands.
    connected: bool = True


@dataclass(frozen=True)
class Count(Message):
    """The frames that a relay rule has passed, and those of them that the CPU did."""

    packets: int
    software: int


@dataclass(frozen=True)
class Torch(Message):
    python: str
    backend: str


@dataclass(frozen=True)
class Rank(Message):
    """One host's part in an all-reduce."""

    torch: Torch
    source: str
    environment: dict[str, str]
    # The addresses of all ranks.
    admit: list[str]
    timeout: int


@dataclass(frozen=True)
class Reduced(Message):
    # The bus bandwidth, as nccl-tests defines it.
    gbps: float | None = None
    error: str | None = None


# By the rule's pref.
Counters = dict[str, Count]

# The reply names the ports that were turned on.
PROBE: Stage[Probing, list[str]] = Stage("probe", Effect.HOST)
OBSERVE: Stage[Survey, Observed] = Stage("observe", Effect.NONE)
PREVIEW: Stage[Desired, Preview] = Stage("preview", Effect.NONE)
# The preview again, given only in check mode, to report its changes.
DRY_RUN: Stage[Desired, Preview] = Stage("dry_run", Effect.HOST)
REMOVE: Stage[Desired, None] = Stage("remove", Effect.HOST)
INSTALL: Stage[Desired, None] = Stage("install", Effect.HOST)
ADDRESS: Stage[Desired, None] = Stage("address", Effect.HOST)
TUNE: Stage[Desired, None] = Stage("tune", Effect.HOST)
SETTLE: Stage[Desired, HostFacts] = Stage("settle", Effect.HOST)
RELAY: Stage[Desired, None] = Stage("relay", Effect.HOST)

# This one needs no root.
GATHER: Stage[Setup, Gathered] = Stage("gather", Effect.NONE)
# A diagnosis does not wait for the host's lock.
PROBE_UNLOCKED: Stage[Probing, list[str]] = Stage("probe_unlocked", Effect.NONE)
LISTEN: Stage[Setup, dict[str, Probed]] = Stage("listen", Effect.NONE)
DIAGNOSE: Stage[Setup, Observed] = Stage("diagnose", Effect.NONE)
# These reply with a problem and do not fail, since the verdict comes after every subject has reported.
SERVE: Stage[Servers, Counters | Problem] = Stage("serve", Effect.NONE)
MEASURE: Stage[Clients, dict[str, Measured] | Problem] = Stage("measure", Effect.NONE)
# The request is what `serve` counted. It waits for those counters to rise.
STOP_SERVING: Stage[Counters, Counters | Problem] = Stage("stop_serving", Effect.NONE)
# The reply is why that torch cannot be used, if it cannot.
FIND_TORCH: Stage[Torch, str | None] = Stage("find_torch", Effect.NONE)
# Two stages, since all ranks must run at once, and Ansible may have fewer forks.
START_RANK: Stage[Rank, Problem | None] = Stage("start_rank", Effect.NONE)
AWAIT_RANK: Stage[Rank, Reduced] = Stage("await_rank", Effect.NONE)
