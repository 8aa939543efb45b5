"""One host of the models, as the planner knows it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ...module_utils._compute.contract import Accelerator
from ...module_utils._host.digests import digest
from ...module_utils._llm import recipe, share
from ...module_utils._llm.contract import Observed, Resources
from ...module_utils._llm.toolkit import KINDS
from .._problems import HostProblem, refuse_any
from .settings import Settings


@dataclass(frozen=True)
class Member:
    name: str
    settings: Settings
    seen: Observed
    resources: Resources

    @property
    def threads(self) -> int:
        # A core's second thread adds no memory bandwidth.
        return self.settings.threads or max(1, self.resources.compute.cpus // 2)

    @property
    def hardware(self) -> str:
        """Measurements hold for as long as this does."""
        compute = self.resources.compute
        gpus = [gpu.name for gpu in compute.accelerators]
        return digest([self.resources.accelerator, self.threads, round(compute.memory_bytes / 2**30), gpus])

    @property
    def gpus(self) -> list[Accelerator]:
        """Those that its engines are for."""
        kind = KINDS.get(self.resources.accelerator)
        return [gpu for gpu in self.resources.compute.accelerators if gpu.kind == kind]

    @property
    def has_unified_memory(self) -> bool:
        return bool(self.gpus) and all(gpu.unified for gpu in self.gpus)

    @property
    def held(self) -> dict[str, int]:
        """What the models that are loaded take of each pool."""
        return dict(share.total(found.node for found in self.seen.parts.values() if found.state.holds_memory))

    def build(self, source: str) -> str:
        """The name of its llama.cpp. `source` is the checksum of the source."""
        inputs: list[object] = [self.resources.kind]
        if not self.settings.setup.binaries:
            inputs += [source, recipe.OPTIONS, self.settings.cmake_options]
        return digest(inputs)[:12]


def of_hosts(
    names: list[str], settings: Mapping[str, Settings], observed: Mapping[str, Observed]
) -> dict[str, Member]:
    refuse_any(HostProblem.of(name, problem) for name in names if (problem := observed[name].problem))
    return {
        name: Member(name, settings[name], observed[name], resources)
        for name in names
        if (resources := observed[name].resources)
    }
