"""Port settings that need no reload. The ledger keeps what each was, to put it back."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from .._host.changes import Changes
from .._host.host import Host
from .._host.problem import Problem
from . import card
from .sysfs import Port
from .users import Guard

LEDGER = "setting"
# Both halves of a port hear every ARP request on its cable. Unless each answers only for its own address,
# a neighbour may learn the other half's MAC.
FOR_EVERY_LINK = {"arp_ignore": "1", "arp_announce": "2"}
FOR_HARDWARE_RELAYS = {"hw-tc-offload": "on", "flow_steering_mode": "hmfs", "trust": "pcp"}
# Only a port that is up notices a new cable.
FOR_SPARE_PORTS = {"link": "up"}


@dataclass(frozen=True)
class Setting:
    read: Callable[[Port], str]
    command: Callable[[Port, str], list[str]]
    interrupts: bool = False


def _sysctl(name: str) -> Setting:
    return Setting(
        lambda port: port.host.read(f"/proc/sys/net/ipv4/conf/{port.netdev}/{name}"),
        lambda port, value: ["sysctl", "--write", f"net/ipv4/conf/{port.netdev}/{name}={value}"],
    )


def set_parameter(port: Port, name: str, value: object, mode: str) -> list[str]:
    assignment = ["name", name, "value", str(value), "cmode", mode]
    return ["devlink", "dev", "param", "set", f"pci/{port.pci}", *assignment]


SETTINGS = {
    "arp_ignore": _sysctl("arp_ignore"),
    "arp_announce": _sysctl("arp_announce"),
    "link": Setting(
        lambda port: "up" if port.enabled else "down",
        lambda port, value: ["ip", "link", "set", "dev", port.netdev, value],
    ),
    "hw-tc-offload": Setting(
        lambda port: "on" if card.offload(port) else "off",
        lambda port, value: ["ethtool", "-K", port.netdev, "hw-tc-offload", value],
    ),
    "flow_steering_mode": Setting(
        card.steering_mode,
        lambda port, value: set_parameter(port, "flow_steering_mode", value, "runtime"),
        interrupts=True,
    ),
    "trust": Setting(
        card.trust, lambda port, value: ["mlnx_qos", "-i", port.netdev, f"--trust={value}"], interrupts=True
    ),
}


def converge(changes: Changes, guard: Guard, port: Port, wanted: Mapping[str, str]) -> None:
    recorded = {(netdev, name) for netdev, _, name, _ in map(json.loads, changes.ledger.names(LEDGER))}
    for name, value in wanted.items():
        # What cannot be read is left alone. Without mlnx_qos, for one, the driver's own default is pcp.
        found = card.or_none(SETTINGS[name].read, port)
        if found not in (None, value) and _note(changes, guard, port, name, found, value):
            if (port.netdev, name) not in recorded:
                changes.ledger.record(LEDGER, json.dumps([port.netdev, port.rdma_device, name, found]))
            _write(port, name, value)


def put_back(host: Host, changes: Changes, guard: Guard, wanted: Mapping[str, Mapping[str, str]]) -> None:
    """Undo each setting that is no longer wanted for its port."""
    for entry in changes.ledger.names(LEDGER):
        netdev, device, name, original = json.loads(entry)
        if name in wanted.get(netdev, {}):
            continue
        port = Port(host, netdev, device)
        found = card.or_none(SETTINGS[name].read, port) if port.exists else None
        # A spare port that has since got a cable may be in use.
        is_cabled = name == "link" and port.has_link
        if (
            found not in (None, original)
            and not is_cabled
            and _note(changes, guard, port, name, found, original)
        ):
            _write(port, name, original)
        changes.ledger.forget(LEDGER, entry)


def _note(changes: Changes, guard: Guard, port: Port, name: str, found: str, value: str) -> bool:
    if SETTINGS[name].interrupts:
        guard.port_is_idle(port, f"set {name} on {port.netdev}")
    return changes.note(f"{name} on {port.netdev}", found, value)


def _write(port: Port, name: str, value: str) -> None:
    remedy = "Update the card's driver and firmware, or set roce_mesh_offload: false."
    port.host.must(SETTINGS[name].command(port, value), doing=f"set {name} on {port.netdev}", remedy=remedy)
    if (found := card.or_none(SETTINGS[name].read, port)) != value:
        raise Problem(f"{name} on {port.netdev} was set to {value}, and is still {found}.", remedy)
