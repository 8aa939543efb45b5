"""Giving ports their addresses for good, and taking that back if it cuts the host off."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from .._host import stored
from .._host.access import Access
from .._host.changes import Changes
from .._host.host import Host, wait_for
from .._host.problem import Problem
from . import facts, layout, managers, preserve
from .managers import Manager
from .sysfs import Port
from .users import Guard

Document = dict[str, Any]
NONE: Document = {"manager": None, "ports": {}}
WAIT_SECONDS = 60


def current(host: Host) -> Document:
    return layout.load(host, layout.ADDRESSES) or NONE


def converge(
    host: Host, changes: Changes, guard: Guard, wanted: Mapping[str, Any], *, undo_seconds: float | None
) -> None:
    """`wanted` has each port's `ipv4`, `rdma_device`, and whether we `adopted` the address from the user."""
    old = current(host)
    new = _document(host, old, wanted)
    renewed, dropped = _differences(host, old, new)
    live = facts.ipv4_addresses(host)
    for netdev, entry in (renewed | dropped).items():
        port, doing = _port(host, netdev, entry), f"change the address of {netdev}"
        # Programs open every device, but a port without an address carries none of their traffic.
        (guard.port_is_idle if live.get(netdev) else guard.no_ssh_over)(port, doing)
    if undo_seconds is None or changes.check_mode or not (renewed or dropped):
        _apply(host, changes, old, new)
        return
    _arm(host, old, undo_seconds)
    try:
        _apply(host, changes, old, new)
    except Problem:
        undo(host, changes)
        raise
    _arm(host, old, undo_seconds)


def is_unconfirmed(host: Host) -> bool:
    return host.path(layout.UNDO).exists()


def confirm(host: Host) -> None:
    """Ansible has reached the host again."""
    host.path(layout.UNDO).unlink(missing_ok=True)


def undo_is_due(host: Host) -> bool:
    return bool(time.time() >= layout.load(host, layout.UNDO).get("deadline", float("inf")))


def undo(host: Host, changes: Changes) -> None:
    earlier = layout.load(host, layout.UNDO)["addresses"]
    try:
        _apply(host, changes, current(host), earlier)
    finally:
        confirm(host)


def _arm(host: Host, old: Document, seconds: float) -> None:
    text = stored.dump({"addresses": old, "deadline": time.time() + seconds}, version=layout.VERSION)
    stored.write_atomically(host.path(layout.UNDO), text.encode(), Access(0o644))


def _port(host: Host, netdev: str, entry: Mapping[str, Any]) -> Port:
    return Port(host, netdev, entry["rdma_device"])


def _document(host: Host, old: Document, wanted: Mapping[str, Any]) -> Document:
    if not wanted:
        return NONE
    manager = Manager(**old["manager"]) if old["manager"] else managers.choose(host, list(wanted))
    if not manager:
        raise managers.none_found(list(wanted))
    ports = {}
    for netdev, entry in wanted.items():
        port = _port(host, netdev, entry)
        now = {
            "ipv4": entry["ipv4"] if entry["adopted"] else None,
            "mtu": port.net("mtu"),
            "up": port.enabled,
        }
        ports[netdev] = {**entry, "before": old["ports"].get(netdev, {}).get("before", now)}
    return {"manager": asdict(manager), "ports": ports}


def _differences(host: Host, old: Document, new: Document) -> tuple[Document, Document]:
    """The ports to configure, and those to let go of."""
    renewed = {}
    for netdev, entry in new["ports"].items():
        port = _port(host, netdev, entry)
        astray = port.has_link and not facts.is_usable(port, entry["ipv4"])
        moved = old["ports"].get(netdev, {}).get("ipv4") != entry["ipv4"]
        if moved or astray or (port.exists and not port.enabled):
            renewed[netdev] = entry
    return renewed, {netdev: entry for netdev, entry in old["ports"].items() if netdev not in new["ports"]}


def _apply(host: Host, changes: Changes, old: Document, new: Document) -> None:
    if not (old["manager"] or new["manager"]):
        return
    manager, (renewed, dropped) = Manager(**(new["manager"] or old["manager"])), _differences(host, old, new)
    # Both until the end, so that a run that is killed forgets no port.
    if renewed:
        layout.store(host, changes, layout.ADDRESSES, {**new, "ports": dropped | new["ports"]})
    manager.write(host, changes, _ipv4(new["ports"]))
    for file in manager.files(_ipv4(old["ports"])).keys() - manager.files(_ipv4(new["ports"])).keys():
        changes.remove(host.path(file))
    for netdev, entry in dropped.items():
        changes.note(f"address of {netdev}", entry["ipv4"], entry["before"]["ipv4"] or "")
    for netdev, entry in renewed.items():
        changes.note(f"address of {netdev}", "", f"{entry['ipv4']}, MTU {layout.MTU}")
    if dropped and not changes.check_mode:
        users = {netdev: entry["before"]["ipv4"] for netdev, entry in dropped.items()}
        with preserve.addresses_and_routes(host, _staying(host, users)):
            manager.release(host, list(dropped))
            _put_back(host, dropped)
    if renewed and not changes.check_mode:
        with preserve.addresses_and_routes(host, _staying(host, _ipv4(renewed))):
            _activate(host, manager, renewed, old["ports"])
    if not new["manager"]:
        changes.remove(host.path(layout.ADDRESSES))
    elif dropped or not renewed:
        layout.store(host, changes, layout.ADDRESSES, new)


def _ipv4(ports: Document) -> dict[str, str]:
    return {netdev: entry["ipv4"] for netdev, entry in ports.items()}


def _staying(host: Host, coming: Mapping[str, str | None]) -> list[str]:
    live = facts.ipv4_addresses(host)
    return [netdev for netdev, ipv4 in coming.items() if ipv4 in live.get(netdev, [])]


def _activate(host: Host, manager: Manager, renewed: Document, earlier: Document) -> None:
    ports = {_port(host, netdev, entry): entry["ipv4"] for netdev, entry in renewed.items()}
    manager.activate(host, {port.netdev: ipv4 for port, ipv4 in ports.items() if port.exists})
    for port, ipv4 in ports.items():
        if (former := earlier.get(port.netdev, {}).get("ipv4", ipv4)) != ipv4:
            host.run(["ip", "address", "delete", former, "dev", port.netdev])

    def is_done(port: Port, ipv4: str) -> bool:
        return manager.has_configured(host, port.netdev) and facts.is_usable(port, ipv4)

    def waiting() -> list[str]:
        # Without a link there is nothing to judge yet: the far end may still be down.
        return [
            port.netdev
            for port, ipv4 in ports.items()
            if port.exists and not (port.enabled and (not port.has_link or is_done(port, ipv4)))
        ]

    if not wait_for(lambda: not waiting(), WAIT_SECONDS, interval=1):
        raise Problem(
            f"{manager.daemon} did not give {', '.join(waiting())} its address and MTU {layout.MTU}.",
            "See what else configures the port: `networkctl status PORT` or `nmcli device show PORT`.",
        )


def _put_back(host: Host, dropped: Document) -> None:
    # The daemon lets go in its own time, and would take along an address that is put back too early.
    wait_for(
        lambda: not any(e["ipv4"] in facts.ipv4_addresses(host).get(n, []) for n, e in dropped.items()), 10
    )
    for netdev, entry in dropped.items():
        before = entry["before"]
        # Each fails only where it is already so, or the port is gone.
        if before["ipv4"] != entry["ipv4"]:
            host.run(["ip", "address", "delete", entry["ipv4"], "dev", netdev])
        host.run(["ip", "link", "set", "dev", netdev, "up" if before["up"] else "down", "mtu", before["mtu"]])
        if before["ipv4"]:
            host.run(["ip", "address", "add", before["ipv4"], "dev", netdev])
