"""One host of a model, as the planner knows it."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass

from ...module_utils._compute.contract import Accelerator
from ...module_utils._host import network
from ...module_utils._host.budget import Claim
from ...module_utils._host.digests import digest
from ...module_utils._host.network import Address
from ...module_utils._host.problem import Problem
from ...module_utils._llm import recipe
from ...module_utils._llm.contract import Observed, Resources
from ...module_utils._llm.node import CPU, Node
from ...module_utils._llm.toolkit import KINDS
from .._fleet import addresses
from .._problems import HostProblem, refuse_any
from .settings import Settings

# Stands for the address of a host that check mode has not joined.
PENDING = "0.0.0.0"


@dataclass(frozen=True)
class Link:
    """How the leader reaches a worker."""

    address: str
    interface: str
    leader_address: str
    leader: str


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
        """Those that its llama.cpp is for."""
        kind = KINDS.get(self.resources.accelerator)
        return [gpu for gpu in self.resources.compute.accelerators if gpu.kind == kind]

    @property
    def has_unified_memory(self) -> bool:
        return bool(self.gpus) and all(gpu.unified for gpu in self.gpus)

    @property
    def held(self) -> dict[str, int]:
        """What the running model takes of each device."""
        node = self.seen.node
        return {**node.held, CPU: self.claim(node).memory_bytes} if node and self.seen.is_active else {}

    def claim(self, node: Node) -> Claim:
        """In unified memory, the GPU's part is the RAM's too."""
        return Claim(
            memory_bytes=sum(node.held.values()) if self.has_unified_memory else node.held.get(CPU, 0),
            gpus=len(node.held.keys() - {CPU}),
            ports=network.port_ranges(node.ports),
        )

    def build(self, source: str) -> str:
        """The name of its build. `source` is the checksum of llama.cpp's source."""
        inputs: list[object] = [self.resources.kind]
        if not self.settings.setup.binaries:
            inputs += [source, recipe.OPTIONS, self.settings.cmake_options]
        return digest(inputs)[:12]

    def link_from(self, leader: Member, *, check_mode: bool) -> Link:
        """The address that the user names, else a fabric's cable between the two, else the tailnet."""
        if self.settings.address:
            named = self._named_address()
            return Link(named.address, named.interface, leader._named_address().address, leader.name)
        for netdev, own in sorted(self.resources.fabric.items()):
            for other in map(ipaddress.ip_interface, sorted(leader.resources.fabric.values())):
                if other.network == ipaddress.ip_interface(own).network:
                    return Link(own.partition("/")[0], netdev, str(other.ip), leader.name)
        address, leader_address = (member.seen.machine.tailnet_address for member in (self, leader))
        if not (address and leader_address) and not check_mode:
            raise Problem(
                f"It shares no tailnet or fabric with {leader.name}, and llama.cpp's RPC has no protection.",
                "Put both in the group tailnet. On a network that you trust, set llm_address on both.",
            )
        return Link(address or PENDING, network.TAILNET, leader_address or PENDING, leader.name)

    def _named_address(self) -> Address:
        variable = f"llm_address of {self.name}"
        if not self.settings.address:
            raise Problem(f"{variable} is not set.", "Set it on both the leader and the worker.")
        return addresses.named(self.settings.address, self.seen.machine.addresses, variable=variable)


def of_hosts(
    names: list[str], settings: Mapping[str, Settings], observed: Mapping[str, Observed]
) -> list[Member]:
    refuse_any(HostProblem.of(name, problem) for name in names if (problem := observed[name].problem))
    return [
        Member(name, settings[name], observed[name], resources)
        for name in names
        if (resources := observed[name].resources)
    ]
