"""What a host can compute with."""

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
