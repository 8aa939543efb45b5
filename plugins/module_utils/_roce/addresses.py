"""Giving ports their addresses for good, and taking that back if it cuts the host off."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import asdict, replace

from .._host import stored
from .._host.access import Access
from .._host.changes import Changes
from .._host.host import Host, wait_for
from .._host.problem import Problem
from . import facts, layout, managers, preserve, takeover
from .contract import Assignment
from .managers import Manager
from .record import Before, Entries, Entry, Record
from .sysfs import Port
from .users import Guard

WAIT_SECONDS = 60


def assigned(host: Host) -> dict[str, Assignment]:
    return _assignments(_stored(host).ports)


def converge(
    host: Host,
    changes: Changes,
    guard: Guard,
    wanted: Mapping[str, Assignment],
    take_over: takeover.Files,
    *,
    undo_seconds: float | None,
) -> None:
    old = _stored(host)
    new = _record(host, old, wanted, take_over)
    takeover.refuse_clashes(host, {**old.set_aside, **new.set_aside})
    renewed, dropped = _differences(host, old, new)
    live = facts.ipv4_addresses(host)
    for netdev, entry in (renewed | dropped).items():
        port, doing = Port(host, netdev, entry.rdma_device), f"change the address of {netdev}"
        # Programs open every device, but a port without an address carries none of their traffic.
        if live.get(netdev) or netdev in takeover.ports(take_over):
            guard.port_is_idle(port, doing)
        else:
            guard.no_ssh_over(port, doing)
        former = old.ports.get(netdev)
        if former and not former.adopted and (netdev in dropped or former.ipv4 != entry.ipv4):
            guard.no_nfs_over(former.ipv4.partition("/")[0], doing)
    if undo_seconds is None or changes.check_mode or not (renewed or dropped):
        _apply(host, changes, old, new)
        return
    _schedule_undo(host, old, undo_seconds)
    try:
        _apply(host, changes, old, new)
    except Problem:
        undo(host, changes)
        raise
    # The time counts from the end of the change.
    _schedule_undo(host, old, undo_seconds)


def is_unconfirmed(host: Host) -> bool:
    return host.path(layout.UNDO).exists()


def confirm(host: Host) -> None:
    """Ansible has reached the host again."""
    host.path(layout.UNDO).unlink(missing_ok=True)


def undo_is_due(host: Host) -> bool:
    return bool(time.time() >= layout.load(host, layout.UNDO).get("deadline", float("inf")))


def undo(host: Host, changes: Changes) -> None:
    earlier = Record.from_stored(layout.load(host, layout.UNDO)["addresses"])
    try:
        _apply(host, changes, _stored(host), earlier)
    finally:
        confirm(host)


def _stored(host: Host) -> Record:
    return Record.from_stored(layout.load(host, layout.ADDRESSES))


def _schedule_undo(host: Host, old: Record, seconds: float) -> None:
    text = stored.dump({"addresses": asdict(old), "deadline": time.time() + seconds}, version=layout.VERSION)
    stored.write_atomically(host.path(layout.UNDO), text.encode(), Access(0o644))


def _record(host: Host, old: Record, wanted: Mapping[str, Assignment], take_over: takeover.Files) -> Record:
    if not wanted:
        return Record()
    manager = old.manager or managers.choose(host, list(wanted))
    if not manager:
        raise managers.none_found(list(wanted))
    ports = {}
    for netdev, entry in wanted.items():
        port = Port(host, netdev, entry.rdma_device)
        # An address that came from a file returns with that file.
        was_typed = entry.adopted and netdev not in takeover.ports(take_over)
        now = Before(entry.ipv4 if was_typed else None, port.net("mtu"), port.enabled)
        before = old.ports[netdev].before if netdev in old.ports else now
        ports[netdev] = Entry(entry.ipv4, entry.rdma_device, entry.adopted, before, entry.mtu)
    return Record(manager, ports, {**old.set_aside, **take_over})


def _differences(host: Host, old: Record, new: Record) -> tuple[Entries, Entries]:
    """The ports to configure, and those to let go of."""
    renewed, claimed = {}, takeover.ports(takeover.in_place(host, new.set_aside))
    for netdev, entry in new.ports.items():
        port = Port(host, netdev, entry.rdma_device)
        unusable = port.has_link and not facts.is_usable(port, entry.ipv4, entry.mtu)
        former = old.ports.get(netdev)
        moved = not former or (former.ipv4, former.mtu) != (entry.ipv4, entry.mtu)
        if moved or unusable or netdev in claimed or (port.exists and not port.enabled):
            renewed[netdev] = entry
    return renewed, {netdev: entry for netdev, entry in old.ports.items() if netdev not in new.ports}


def _apply(host: Host, changes: Changes, old: Record, new: Record) -> None:
    manager = new.manager or old.manager
    if not manager:
        return
    renewed, dropped = _differences(host, old, new)
    returning = {file: ports for file, ports in old.set_aside.items() if file not in new.set_aside}
    # What we let go of stays in the record until the end, so that a run that is killed forgets none.
    if renewed:
        meanwhile = replace(new, ports=dropped | new.ports, set_aside=returning | new.set_aside)
        layout.store(host, changes, layout.ADDRESSES, asdict(meanwhile))
    takeover.set_aside(host, changes, new.set_aside)
    before, after = _assignments(old.ports), _assignments(new.ports)
    manager.write(host, changes, after)
    for file in manager.files(before).keys() - manager.files(after).keys():
        changes.remove(host.path(file))
    for netdev, entry in dropped.items():
        changes.note(f"address of {netdev}", entry.ipv4, entry.before.ipv4 or "")
    for netdev, entry in renewed.items():
        changes.note(f"address of {netdev}", "", f"{entry.ipv4}, MTU {entry.mtu}")
    if dropped and not changes.check_mode:
        restored = {netdev: entry.before.ipv4 for netdev, entry in dropped.items()}
        with preserve.addresses_and_routes(host, _staying(host, restored)):
            manager.release(host, list(dropped))
            _put_back(host, dropped)
    if renewed and not changes.check_mode:
        coming = {netdev: entry.ipv4 for netdev, entry in renewed.items()}
        with preserve.addresses_and_routes(host, _staying(host, coming)):
            _activate(host, manager, renewed, old.ports)
    takeover.put_back(host, changes, returning)
    if not new.manager:
        changes.remove(host.path(layout.ADDRESSES))
    elif dropped or returning or not renewed:
        layout.store(host, changes, layout.ADDRESSES, asdict(new))


def _assignments(ports: Entries) -> dict[str, Assignment]:
    return {netdev: entry.assignment for netdev, entry in ports.items()}


def _staying(host: Host, coming: Mapping[str, str | None]) -> list[str]:
    live = facts.ipv4_addresses(host)
    return [netdev for netdev, ipv4 in coming.items() if ipv4 in live.get(netdev, [])]


def _activate(host: Host, manager: Manager, renewed: Entries, earlier: Entries) -> None:
    ports = {Port(host, netdev, entry.rdma_device): entry.assignment for netdev, entry in renewed.items()}
    manager.activate(host, {port.netdev: given for port, given in ports.items() if port.exists})
    for port, given in ports.items():
        if (former := earlier.get(port.netdev)) and former.ipv4 != given.ipv4:
            host.run(["ip", "address", "delete", former.ipv4, "dev", port.netdev])

    def is_done(port: Port, given: Assignment) -> bool:
        return manager.has_configured(host, port.netdev) and facts.is_usable(port, given.ipv4, given.mtu)

    def waiting() -> list[str]:
        # Without a link there is nothing to judge yet: the far end may still be down.
        return [
            port.netdev
            for port, given in ports.items()
            if port.exists and not (port.enabled and (not port.has_link or is_done(port, given)))
        ]

    if not wait_for(lambda: not waiting(), WAIT_SECONDS, interval=1):
        raise Problem(
            f"{manager.daemon} did not give {', '.join(waiting())} its address and MTU.",
            "See what else configures the port: `networkctl status PORT` or `nmcli device show PORT`.",
        )


def _put_back(host: Host, dropped: Entries) -> None:
    # The daemon lets go in its own time, and would take along an address that is put back too early.
    wait_for(lambda: not any(e.ipv4 in facts.ipv4_addresses(host).get(n, []) for n, e in dropped.items()), 10)
    for netdev, entry in dropped.items():
        before = entry.before
        # Each fails only where it is already so, or the port is gone.
        if before.ipv4 != entry.ipv4:
            host.run(["ip", "address", "delete", entry.ipv4, "dev", netdev])
        host.run(["ip", "link", "set", "dev", netdev, "up" if before.up else "down", "mtu", before.mtu])
        if before.ipv4:
            host.run(["ip", "address", "add", before.ipv4, "dev", netdev])
