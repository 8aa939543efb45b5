"""What `ranks.plan` is given and what it returns, for the engines that read safetensors."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

# The two sizes, as an entry, Wanted and Layout all name them.
SIZES = ("tensor_parallel", "pipeline_parallel")


@dataclass(frozen=True)
class Device:
    # CUDA0, ROCm1 or CPU. The number is the driver's index.
    name: str
    total_bytes: int
    # What this model may have.
    usable_bytes: int


@dataclass(frozen=True)
class FabricPlace:
    rank: int
    size: int
    # pair, ring or switch.
    shape: str


@dataclass(frozen=True)
class Candidate:
    name: str
    # cuda, rocm or cpu.
    accelerator: str
    # Its GPUs. A host without any has the one device CPU.
    devices: tuple[Device, ...]
    # The RAM that this model may have. Where memory is unified, the GPU's share comes out of it too.
    ram_bytes: int
    unified: bool = False
    fabric: FabricPlace | None = None
    # The hosts to which it has a cable or a switch.
    neighbours: frozenset[str] = frozenset()

    @property
    def room(self) -> int:
        return sum(device.usable_bytes for device in self.devices)


@dataclass(frozen=True)
class Wanted:
    """None leaves a value to the planner."""

    # An entry's keys.
    context: int | None = None
    parallel: int | None = None
    task: str = "generate"
    tensor_parallel: int | None = None
    pipeline_parallel: int | None = None
    memory_fraction: float | None = None
    # A recipe's limits.
    least_hosts: int | None = None
    most_hosts: int | None = None
    # The rest is what an engine's `wanted_from` finds in `arguments` and `environment`.
    dtype: str = "auto"
    cache_dtype: str = "auto"
    # Of unquantised weights, as they load.
    quantization: str | None = None
    # A fixed cache: for each device, or in tokens.
    cache_bytes: int | None = None
    cache_tokens: int | None = None
    # How many devices share each request's cache (decode context parallelism).
    cache_shards: int = 1
    # Whether sliding-window layers keep only their window.
    trims_windows: bool = True
    batch_tokens: int | None = None
    most_requests: int | None = None
    expert_parallel: bool = False
    # For each device: weights that stay in RAM, and a second cache there.
    offloaded_bytes: int = 0
    ram_cache_bytes: int = 0
    config_overrides: Mapping[str, Any] = field(default_factory=dict)
    may_exceed_trained: bool = False
    # vLLM's working buffers come out of its fraction. SGLang's come on top.
    buffers_in_fraction: bool = True


class Network(str, Enum):
    """What joins the ranks."""

    NONE = "one host"
    SOCKETS = "sockets"
    PART_OF_FABRIC = "part of the fabric"
    FABRIC = "the fabric"


@dataclass(frozen=True)
class Rank:
    """One host's part."""

    host: str
    devices: tuple[str, ...]
    # Of each device's total. None on a CPU, which is given `cache_bytes`.
    memory_fraction: float | None
    # Both for all its devices together.
    weight_bytes: int
    cache_bytes: int
    # All that it takes, by device. The RAM is CPU, and unified memory is all under that name.
    held: dict[str, int]


@dataclass(frozen=True)
class Layout:
    tensor_parallel: int
    pipeline_parallel: int
    context: int
    ranks: tuple[Rank, ...]
    accelerator: str
    # For each stage of the pipeline.
    layers: tuple[int, ...]
    network: Network
    trained_context: int
    # How many requests run at once, if they are short enough.
    most_requests: int
    # What the cache holds: tokens, and copies of recurrent state. Both are None if the user's fraction
    # decides that, and the second for a model without such state.
    cache_tokens: int | None
    cache_states: int | None
