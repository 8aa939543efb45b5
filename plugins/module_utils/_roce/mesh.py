"""Bringing a host to its plan. Ansible, the keeper and status all go through here."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial

from .._host import network
from .._host.changes import Changes
from .._host.host import Host
from .._host.problem import Problem
from . import facts, forwarding, gids, hairpin, layout, markers, tuning
from .contract import MeshPlan, PlannedPort
from .forwarding import Entry
from .routes import Route
from .rules import Rule
from .sysfs import Port
from .users import Guard


@dataclass(frozen=True)
class Mesh:
    host: Host
    changes: Changes
    guard: Guard
    plan: MeshPlan

    @property
    def ports(self) -> dict[Port, PlannedPort]:
        planned = self.plan.ports.items()
        return {Port(self.host, netdev, port.rdma_device): port for netdev, port in planned}

    @property
    def relays_in_hardware(self) -> bool:
        return bool(self.plan.markers)

    def tune(self, *, retry: bool) -> None:
        present = {port: wanted for port, wanted in self._settings().items() if port.exists}
        for port, wanted in present.items():
            tuning.converge(self.changes, self.guard, port, wanted)
        if not self.relays_in_hardware:
            return
        for port, planned in self.ports.items():
            if port in present and hairpin.converge(self.changes, self.guard, port, planned, retry=retry):
                # The reload has lost them.
                tuning.converge(self.changes, self.guard, port, present[port])

    def put_settings_back(self) -> None:
        wanted = {port.netdev: values for port, values in self._settings().items()}
        tuning.put_back(self.host, self.changes, self.guard, wanted)

    def repair_gid(self, port: Port) -> None:
        planned = self.ports[port]
        if not facts.is_usable(port, planned.ipv4, planned.mtu):
            return
        gid = gids.of(port, planned.ipv4)
        if gid.drifted and gid.index != planned.gid_index:
            self.guard.port_is_idle(port, f"repair the GID of {port.netdev}", relay_too=False)
            if self.changes.note(f"GID index of {port.netdev}", gid.index, gid.settled):
                gids.repair(port, planned.ipv4)

    def forget_wrong_neighbours(self) -> None:
        """An answer from the far end's other half may have come before its ARP settings did."""
        for entry in network.ip_json(self.host, "-4", "neighbour", "show"):
            netdev, address, found = entry.get("dev"), entry["dst"], entry.get("lladdr")
            planned = self.plan.ports.get(str(netdev))
            right = planned.neighbours.get(address) if planned else None
            learnt = found and "PERMANENT" not in entry.get("state", [])
            subject = f"neighbour {address} on {netdev}"
            if right and learnt and found != right and self.changes.note(subject, found, right):
                self.host.run(["ip", "neighbour", "delete", address, "dev", str(netdev)])

    def relay(self) -> None:
        """Routes, rules and markers, or if any of them fails, no change to routes and rules."""
        with forwarding.applied(self.host, self.changes, self.guard, self._entries()):
            devices = self.plan.markers
            markers.converge(self.host, self.changes, self.guard, devices, present=devices)

    def store_plan(self) -> None:
        layout.store(self.host, self.changes, layout.PLAN, asdict(self.plan))

    def restore(self) -> list[Problem]:
        """Every step, whether or not an earlier one failed. Returns what is still wrong."""
        steps: list[Callable[[], None]] = [
            partial(self.tune, retry=False),
            *(partial(self.repair_gid, port) for port in self.ports),
            self.forget_wrong_neighbours,
            self._restore_forwarding,
            self._restore_markers,
        ]
        problems = []
        for step in steps:
            try:
                step()
            except Problem as problem:
                problems.append(problem)
        return problems

    def unusable_ports(self) -> dict[str, Problem]:
        addresses = facts.ipv4_addresses(self.host)
        found = {
            port.netdev: _fault(port, planned, addresses.get(port.netdev, []))
            for port, planned in self.ports.items()
        }
        return {netdev: fault for netdev, fault in found.items() if fault}

    def _entries(self) -> list[Entry]:
        return [*map(Route.of, self.plan.routes), *map(Rule.of, self.plan.rules)]

    def _restore_forwarding(self) -> None:
        """As far as it goes while a port is down or away."""
        with forwarding.applied(self.host, self.changes, self.guard, self._entries(), self._is_possible):
            pass

    def _restore_markers(self) -> None:
        devices = self.plan.markers
        present = [port.rdma_device for port in self.ports if port.exists and port.rdma_device in devices]
        markers.converge(self.host, self.changes, self.guard, devices, present=present)

    def _settings(self) -> dict[Port, dict[str, str]]:
        cabled = tuning.FOR_EVERY_LINK | (tuning.FOR_HARDWARE_RELAYS if self.relays_in_hardware else {})
        spare = [Port(self.host, netdev, device) for netdev, device in self.plan.spare.items()]
        return dict.fromkeys(self.ports, cabled) | dict.fromkeys(spare, tuning.FOR_SPARE_PORTS)

    def _is_possible(self, entry: Entry) -> bool:
        named = {entry.value("dev"), *([entry.netdev] if isinstance(entry, Rule) else [])}
        return all(
            port.exists and (isinstance(entry, Rule) or facts.is_usable(port, planned.ipv4, planned.mtu))
            for port, planned in self.ports.items()
            if port.netdev in named
        )


def stored_plan(host: Host) -> MeshPlan:
    document = layout.load(host, layout.PLAN)
    ports = {netdev: PlannedPort(**port) for netdev, port in document.pop("ports", {}).items()}
    return MeshPlan(ports, **document)


def stored(host: Host, *, check_mode: bool) -> Mesh:
    """The mesh that the host was last given. In check mode its changes are the host's drift."""
    plan = stored_plan(host)
    devices = [port.rdma_device for port in plan.ports.values()]
    guard = Guard(host, devices, enforced=not check_mode)
    return Mesh(host, layout.shared_changes(host, check_mode=check_mode), guard, plan)


def drift(mesh: Mesh) -> list[Problem]:
    """What a restore in check mode would change or could not."""
    problems = mesh.restore()
    for diff in mesh.changes.diffs:
        before, after = diff["before"].strip(), diff["after"].strip()
        state = f"is `{before}`, where the plan has `{after or 'none'}`" if before else "is missing"
        problems.append(Problem(f"The {diff['before_header']} {state}.", "Run site.yml."))
    return problems


def _fault(port: Port, planned: PlannedPort, addresses: Sequence[str]) -> Problem | None:
    if not port.exists:
        return Problem(
            f"{port.netdev} or its device {port.rdma_device} is gone.", "Check its cable and `dmesg`."
        )
    if not port.has_link:
        return Problem(f"{port.netdev} has no link.", "Check its cable, and the host at the far end.")
    if planned.ipv4 not in addresses:
        return Problem(f"{port.netdev} lacks its address {planned.ipv4}.", "Run site.yml.")
    if port.net("mtu") != str(planned.mtu):
        return Problem(f"{port.netdev} has MTU {port.net('mtu')}, not {planned.mtu}.", "Run site.yml.")
    if (index := gids.of(port, planned.ipv4).index) != planned.gid_index:
        return Problem(
            f"The GID of {port.netdev} is at index {index}, and programs are told {planned.gid_index}. "
            "A neighbour may have restarted while RDMA was in use, or an IPv6 address came first.",
            "Stop this host's RDMA programs, then run site.yml.",
        )
    return None
