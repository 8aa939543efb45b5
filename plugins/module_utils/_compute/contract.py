"""What a host can compute with, and how much of that is in use."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from .._host.messages import Message
from .._host.problem import Problem


@dataclass(frozen=True)
class Accelerator(Message):
    kind: str
    name: str
    # All that it can use; unknown is None.
    memory_bytes: int | None
    unified: bool
    # The part of that which is not also in the host's memory.
    dedicated_bytes: int


@dataclass(frozen=True)
class GpuLoad(Message):
    """None is what the driver does not tell."""

    kind: str
    name: str
    percent: float | None
    memory_bytes: int | None
    memory_used_bytes: int | None
    # Its memory is the host's, wholly or in part, and must not be added to that.
    unified: bool
    celsius: float | None


@dataclass(frozen=True)
class Sensor(Message):
    name: str
    celsius: float


@dataclass(frozen=True)
class Disk(Message):
    # Where it is mounted.
    path: str
    # Without what only root may fill, as in df.
    size_bytes: int
    free_bytes: int


@dataclass(frozen=True)
class Load(Message):
    """What the whole machine really uses, whoever has reserved what."""

    cpus: int
    # Of all CPUs together.
    cpu_percent: float
    memory_bytes: int
    # Without the caches that the kernel would give up.
    memory_used_bytes: int
    gpus: list[GpuLoad]
    hottest: Sensor | None
    disks: list[Disk]


@dataclass(frozen=True)
class Compute(Message):
    cpus: int
    memory_bytes: int
    accelerators: list[Accelerator]
    # ok, missing, timeout or failed.
    nvidia_smi: str
    problems: list[Problem]

    def as_facts(self) -> dict[str, Any]:
        return {
            "cpus": self.cpus,
            "memory_bytes": self.memory_bytes,
            "total_memory_bytes": self.memory_bytes + sum(gpu.dedicated_bytes for gpu in self.accelerators),
            "accelerators": [asdict(gpu) for gpu in self.accelerators],
            "tools": {"nvidia_smi": self.nvidia_smi},
            "problems": [problem.as_dict() for problem in self.problems],
        }
