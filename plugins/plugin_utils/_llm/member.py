"""One host of a model, as the planner knows it."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...module_utils._host.digests import digest
from ...module_utils._host.problem import Problem
from ...module_utils._llm import recipe
from ...module_utils._tailscale.daemon import INTERFACE

Values = Mapping[str, Any]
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
    settings: Values
    seen: Values

    @property
    def threads(self) -> int:
        # A core's second thread adds no memory bandwidth.
        return int(self.settings["threads"] or max(1, self.seen["compute"]["cpus"] // 2))

    @property
    def hardware(self) -> str:
        """Measurements hold for as long as this does."""
        compute = self.seen["compute"]
        gpus = [gpu["name"] for gpu in compute["accelerators"]]
        return digest([self.seen["accelerator"], self.threads, round(compute["memory_bytes"] / 2**30), gpus])

    def build(self, source: str) -> str:
        how = (
            []
            if self.settings["binaries"]
            else [source, recipe.ON, recipe.OFF, self.settings["cmake_options"]]
        )
        return digest([self.seen["kind"], *how])[:12]

    def link_from(self, leader: Member, *, check_mode: bool) -> Link:
        """The address that the user names, else a fabric's cable between the two, else the tailnet."""
        if self.settings["address"]:
            return Link(*self._named(), leader._named()[0], leader.name)
        for netdev, own in sorted(self.seen["fabric"].items()):
            for other in map(ipaddress.ip_interface, sorted(leader.seen["fabric"].values())):
                if other.network == ipaddress.ip_interface(own).network:
                    return Link(own.partition("/")[0], netdev, str(other.ip), leader.name)
        addresses = [
            member.seen["tailnet_address"] or (PENDING if check_mode else "") for member in (self, leader)
        ]
        if not all(addresses):
            raise Problem(
                f"It shares no tailnet or fabric with {leader.name}, and llama.cpp's RPC has no protection.",
                "Put both in the group tailnet. On a network that you trust, set llm_address on both.",
            )
        return Link(addresses[0], INTERFACE, addresses[1], leader.name)

    def _named(self) -> tuple[str, str]:
        choice = (self.settings["address"] or "").strip()
        for entry in self.seen["addresses"]:
            if choice in (entry["address"], entry["interface"]):
                return entry["address"], entry["interface"]
        listed = ", ".join(f"{entry['address']} ({entry['interface']})" for entry in self.seen["addresses"])
        raise Problem(
            f"llm_address of {self.name} is {choice!r}, and it has {listed}.", "Name one, on both ends."
        )
