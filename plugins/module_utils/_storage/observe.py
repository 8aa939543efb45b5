"""What the planner needs to know of a host. It never looks into the share."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from .._host import machine, mounts
from .._host.host import Host
from .._host.problem import Problem
from .._host.stages import Context
from .._roce import published as fabric
from . import client, data, layout, members, node, server
from .contract import Observed, Setup
from .node import Export

START_AGAIN = "Set it back, or run teardown.yml --tags storage first. That keeps the files."


def observe(context: Context, setup: Setup | None) -> Observed:
    host = context.host
    seen = Observed(
        is_set_up=context.changes.owns(host.path(layout.STATE)),
        node=node.stored_node(host),
        export=node.stored_export(host),
        is_published=host.path(layout.PUBLISHED).exists(),
        has_ray=members.has_ray(),
    )
    if not setup:
        return seen
    if not setup.existing:
        found = machine.observe(host, context.changes, subject="storage", is_own=lambda _: False)
        seen = replace(seen, machine=found, fabric=sorted(fabric.addresses(host).values()))
    try:
        members.names(setup)
        _refuse_another_share(setup, seen)
        if setup.existing:
            return seen
        problems = list(_client_problems(context, setup, seen))
        if not setup.is_server:
            return replace(seen, problems=problems)
        export = _export(host, setup, seen)
    except Problem as problem:
        return replace(seen, problems=[problem])
    problems += data.problems(host, export, was_served=seen.export is not None)
    problems += [*_closed_parents(host, export.folder), *server.problems(host, export)]
    return replace(seen, folder=export.folder, problems=problems)


def _refuse_another_share(setup: Setup, seen: Observed) -> None:
    """Running work holds the old path, and the files would seem to be gone."""
    if seen.export and not setup.is_server:
        raise Problem(f"It still serves {seen.export.files}, and has left the group storage.", START_AGAIN)
    is_ours = bool(seen.export or (seen.node and seen.node.remote))
    # A user's share that has failed its check binds nobody.
    if not (is_ours or seen.is_published):
        return
    if seen.node and seen.node.path != setup.path:
        raise Problem(f"storage_path was {seen.node.path}, and is now {setup.path}.", START_AGAIN)
    if is_ours == setup.existing:
        raise Problem("storage_existing has changed.", START_AGAIN)


def _export(host: Host, setup: Setup, seen: Observed) -> Export:
    """Without its clients."""
    given = setup.source or layout.own_folder(setup.path)
    _refuse_remote(host, given)
    real = os.path.realpath(host.path(given))
    export = Export(f"/{os.path.relpath(real, host.root)}", is_ours=not setup.source, clients={})
    if seen.export and seen.export.files != export.files:
        raise Problem(f"It serves {seen.export.files}, and is now to serve {export.files}.", START_AGAIN)
    return export


def _client_problems(context: Context, setup: Setup, seen: Observed) -> Iterator[Problem]:
    host, path = context.host, setup.path
    assert seen.machine
    if not seen.machine.has_systemd:
        raise Problem("The host does not run systemd.", "Share a folder yourself, with storage_existing.")
    _refuse_remote(host, path)
    ours = (layout.MOUNT_POINT, layout.own_files(path))
    if os.path.lexists(client.link_at(host, path)) and client.link_target(host, path) not in ours:
        remedy = "Move it away, or choose another storage_path."
        if setup.is_server:
            remedy += f" To serve what it holds, also set storage_source: {path}"
        yield Problem(f"{path} exists, and meshfleet did not make it.", remedy)
    yield from _closed_parents(host, path)
    if not seen.node:
        # Raises if another has that folder. This is check mode, so nothing is recorded.
        context.changes.claim(host.path(layout.GATE))
        for module in ("nfs", "nfsd") if setup.is_server else ("nfs",):
            if not _kernel_has(host, module):
                yield Problem(
                    f"The kernel has no module {module}.",
                    "After a kernel upgrade, reboot. In a container, bind a share and set storage_existing.",
                )


def _refuse_remote(host: Host, path: str) -> None:
    """Before any look at the path, which could hang there."""
    for mount in mounts.above(host, path)[-1:]:
        if mount.is_remote:
            raise Problem(
                f"{path} is on a mount of yours, of the kind {mount.kind}.",
                "To use that share, set storage_existing: true. Otherwise choose a path on a local disk.",
            )


def _closed_parents(host: Host, path: str) -> Iterator[Problem]:
    for parent in list(PurePosixPath(path).parents)[:-1]:
        folder = host.path(str(parent))
        if folder.exists() and not folder.stat().st_mode & stat.S_IXOTH:
            yield Problem(
                f"{parent} is closed to other accounts, so Ray's tasks and NFS cannot get to {path}.",
                "Choose a path outside it.",
            )


def _kernel_has(host: Host, module: str) -> bool:
    return module in host.read("/proc/filesystems").split() or host.run(["modprobe", "--dry-run", module]).ok
