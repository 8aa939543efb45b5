"""RDMA Ethernet ports, found through sysfs: their names vary from host to host."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .._host.host import Host
from .._host.problem import Problem
from .contract import Place

MELLANOX = "0x15b3"
PORTS_PER_CARD = 2


@dataclass(frozen=True)
class Port:
    """One PCIe function: a network interface and its RDMA device."""

    host: Host
    netdev: str
    rdma_device: str

    def net(self, name: str) -> str:
        return self.host.read(f"/sys/class/net/{self.netdev}/{name}")

    def rdma(self, name: str) -> str:
        return self.host.read(f"/sys/class/infiniband/{self.rdma_device}/{name}")

    @property
    def exists(self) -> bool:
        return bool(self.net("address") and self.rdma("ports/1/state"))

    @property
    def enabled(self) -> bool:
        return bool(int(self.net("flags") or "0", 16) & 1)

    @property
    def has_link(self) -> bool:
        return self.net("operstate") == "up" and self.rdma("ports/1/state").endswith(": ACTIVE")

    @property
    def pci(self) -> str | None:
        device = self.host.path(f"/sys/class/infiniband/{self.rdma_device}/device")
        return device.resolve().name if device.exists() else None

    @property
    def is_connectx(self) -> bool:
        virtual = self.host.path(f"/sys/class/infiniband/{self.rdma_device}/device/physfn").exists()
        return self.rdma("device/vendor") == MELLANOX and not virtual


def number(text: str) -> int | None:
    return int(text) if text.isdecimal() else None


def read_places(described: Mapping[str, Any]) -> dict[str, Place]:
    """From the inventory's description of ports."""
    return {netdev: _described_place(netdev, place) for netdev, place in described.items()}


def find(host: Host, described: Mapping[str, Place]) -> dict[Port, Place]:
    """ConnectX ports and those that the inventory describes."""
    present = _rdma_ethernet_ports(host)
    places = _connectx_places([port for port in present.values() if port.is_connectx])
    for netdev, place in described.items():
        if netdev not in present:
            raise Problem(
                f"The inventory describes {netdev}, which has no RDMA device here. "
                f"RDMA Ethernet ports: {', '.join(present) or 'none'}.",
                f"Use one of those names. For Soft-RoCE: rdma link add NAME type rxe netdev {netdev}",
            )
        places[present[netdev]] = place
    return dict(sorted(places.items(), key=lambda item: (item[1].function, item[1].port)))


def _rdma_ethernet_ports(host: Host) -> dict[str, Port]:
    found = {}
    for device in sorted(host.path("/sys/class/infiniband").glob("*")):
        folder = f"/sys/class/infiniband/{device.name}"
        # A port that is down may have no GID to name its interface.
        netdev = (
            host.read(f"{folder}/ports/1/gid_attrs/ndevs/0")
            or host.read(f"{folder}/parent")
            or min((path.name for path in device.glob("device/net/*")), default="")
        )
        if netdev and host.read(f"{folder}/ports/1/link_layer") == "Ethernet":
            found[netdev] = Port(host, netdev, device.name)
    return found


def _connectx_places(ports: list[Port]) -> dict[Port, Place]:
    """A card's functions share a system image GUID. Each of its PCIe links is one half."""
    cards: dict[str, list[Port]] = {}
    for port in sorted(ports, key=lambda port: str(port.pci)):
        cards.setdefault(port.rdma("sys_image_guid"), []).append(port)
    places = {}
    for card, functions in enumerate(cards.values()):
        halves = sorted({str(port.pci).rpartition(".")[0] for port in functions})
        for port in functions:
            half, _, pci_function = str(port.pci).rpartition(".")
            named = number(port.net("phys_port_name").removeprefix("p"))
            physical = int(pci_function) if named is None else named
            places[port] = Place(card * PORTS_PER_CARD + physical, halves.index(half))
    return places


def _described_place(netdev: str, place: Any) -> Place:
    given = {"function": 0, **place} if isinstance(place, Mapping) else {}
    port, function = (number(str(given.get(key))) for key in ("port", "function"))
    if port is None or function is None or len(given) > 2:
        raise Problem(
            f"The inventory describes {netdev} as {place!r}.",
            "Give its physical port and its PCIe half, like {port: 1, function: 0}.",
        )
    return Place(port, function)
