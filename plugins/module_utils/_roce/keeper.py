"""Runs on a host without Ansible, from the stored plan.

keeper.pyz serve    restore the mesh at boot, and whenever a port changes
keeper.pyz ready    wait until this host's part of the mesh is whole
"""

from __future__ import annotations

import contextlib
import os
import sys
import time
from typing import NoReturn

from .._host.host import Host
from .._host.problem import Problem
from . import addresses, layout, mesh

POLL_SECONDS = 2
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 2, 30
WATCHED = ("ifindex", "operstate", "carrier_changes", "mtu")


def main() -> None:
    {"serve": serve, "ready": wait_until_ready}[sys.argv[1]](Host())


def serve(host: Host) -> NoReturn:
    # Ansible waits for this file, which shows that the keeper runs and can read its plan.
    mesh.stored_plan(host)
    layout.make_runtime_folder(host)
    host.path(layout.KEEPER_PID).write_text(str(os.getpid()))
    seen, logged = None, [""]
    delay, retry_at = FIRST_RETRY_SECONDS, float("inf")
    while True:
        now = snapshot(host)
        if now != seen or time.monotonic() >= retry_at or addresses.undo_is_due(host):
            problems = restore(host)
            logged = _log_once(problems or ["All is as planned."], logged)
            delay = min(delay * 2, LAST_RETRY_SECONDS) if now == seen else FIRST_RETRY_SECONDS
            # A restore's own changes alter the snapshot, and so cause one more, which finds nothing to do.
            seen, retry_at = now, time.monotonic() + delay if problems else float("inf")
        time.sleep(POLL_SECONDS)


def restore(host: Host) -> list[str]:
    with layout.lock(host):
        stored_mesh, problems = mesh.stored(host, check_mode=False), []
        if addresses.undo_is_due(host):
            print("Ansible did not come back after changing the network. Undoing that.", flush=True)
            try:
                addresses.undo(host, stored_mesh.changes)
            except Problem as problem:
                problems.append(problem)
        problems += [*stored_mesh.restore(), *stored_mesh.unusable_ports().values()]
    for diff in stored_mesh.changes.diffs:
        print(f"Restored: {diff['before_header']}", flush=True)
    return list(map(str, problems))


def snapshot(host: Host) -> list[object]:
    """Changes with a link flap, a reload, an address, a GID or a route. Reading it starts no program."""
    stored_mesh = mesh.stored(host, check_mode=True)
    routes = [line.split()[:3] for line in host.read("/proc/net/route").splitlines()]
    seen: list[object] = [stored_mesh.plan, [route for route in routes if route[0] in stored_mesh.plan.ports]]
    for port, planned in stored_mesh.ports.items():
        seen += [*map(port.net, WATCHED), port.rdma(f"ports/1/gids/{planned.gid_index}"), port.has_link]
        # A new inode is a new device of the same name.
        with contextlib.suppress(OSError):
            seen.append(host.path(f"/sys/class/infiniband/{port.rdma_device}").stat().st_ino)
    return seen


def wait_until_ready(host: Host) -> None:
    logged: list[str] = []
    while True:
        with layout.lock(host):
            stored_mesh = mesh.stored(host, check_mode=True)
            problems = list(stored_mesh.unusable_ports().values()) or mesh.drift(stored_mesh)
        if stored_mesh.ports and not problems:
            return
        logged = _log_once([f"Waiting: {problem}" for problem in problems] or ["Waiting for a plan."], logged)
        time.sleep(POLL_SECONDS)


def _log_once(lines: list[str], logged: list[str]) -> list[str]:
    if lines != logged:
        print(*lines, sep="\n", flush=True)
    return lines
