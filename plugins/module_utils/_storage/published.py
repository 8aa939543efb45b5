"""What shared storage offers to other subjects on this host. Nothing here waits for a server."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from .._host import mounts
from .._host.access import Access
from .._host.changes import Changes
from .._host.host import Host
from .._host.problem import Problem
from . import layout, node

VARIABLE = "MESHFLEET_SHARED"


def environment(home: Path | None = None, host: Host | None = None) -> dict[str, str]:
    """Empty on a host without a share. `home` is that of an embedded node, if any. It needs no root."""
    if share := _share(host or Host()):
        return {VARIABLE: share["path"]}
    return {VARIABLE: str(_plain_folder(home))} if home else {}


def obstacle(host: Host | None = None) -> Problem | None:
    """Why work that starts now would find the bare mount point in place of the share. It needs no root."""
    host = host or Host()
    share = _share(host)
    if not share or mounts.at(host, share["mount_point"]):
        return None
    return Problem(
        f"The shared folder {share['path']} is not there: nothing is mounted at {share['mount_point']}.",
        "Run site.yml. If the share is your own, mount it there.",
    )


def make_plain_folder(changes: Changes, home: Path) -> None:
    """An embedded node's. It is not in the ledger, since what it holds is the user's."""
    folder = _plain_folder(home)
    if not folder.is_dir() and changes.note(folder, "", "folder"):
        folder.mkdir(mode=0o700, parents=True)


def remove_plain_folder(changes: Changes, home: Path) -> list[str]:
    """Returns a warning if it stays."""
    folder = _plain_folder(home)
    if not folder.is_dir():
        return []
    if folder.is_symlink() or any(folder.iterdir()):
        return [f"Kept {folder}, which holds your shared files."]
    if changes.note(folder, "present", "absent"):
        folder.rmdir()
    return []


def shut_out(host: Host, changes: Changes, uid: int | None) -> None:
    """Before an account is deleted, since a later one may get its id."""
    gate = host.path(layout.GATE)
    if changes.owns(gate) and gate.is_dir():
        access = Access.of(gate)
        changes.directory(gate, replace(access, readers=tuple(one for one in access.readers if one != uid)))


def _share(host: Host) -> dict[str, str]:
    return node.load(host, layout.PUBLISHED)


def _plain_folder(home: Path) -> Path:
    return home / "shared"
