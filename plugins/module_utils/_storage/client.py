"""A host's way to the share: a link, a closed folder, and below that a mount that is made on demand.

The server has them too. Its own accounts would otherwise keep their ids, and lock each other out of files.
Nothing here looks through the link or at the mount point while a mount is on it, for that could hang.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import struct
from pathlib import Path

from .._host import mounts, systemd
from .._host.access import Access
from .._host.changes import MANAGED
from .._host.host import Host
from .._host.problem import Problem
from .._host.stages import Context
from .._host.systemd import Unit
from .._ray import published as ray
from . import layout, members, node, software
from .contract import Desired

# Without lookupcache, a file that another host has just made could seem to be missing for a minute.
# Not 4.2, which users get by default: Linux sends all mounts of one version from one server over one
# connection, so their export and ours would see the address that was meant for the other.
OPTIONS = "nfsvers=4.1,proto=tcp,hard,lookupcache=positive,nosuid,nodev,nofail"
MOUNT_SECONDS = 30
UNMOUNT_SECONDS = 15
# From linux/fs.h.
GET_FLAGS, SET_FLAGS, IMMUTABLE = 0x80086601, 0x40086602, 0x10

MOUNT_TEXT = f"""\
# {MANAGED}
[Unit]
Description=meshfleet shared folder
# So at shutdown, Ray stops first and the way to the server last.
After=tailscaled.service {layout.SERVER_UNIT}
Before={ray.UNIT}
# Tries that fail while the server sleeps must not turn the automount off.
StartLimitIntervalSec=0

[Mount]
What={{remote}}
Where={layout.MOUNT_POINT}
Type=nfs
Options={OPTIONS}
TimeoutSec={MOUNT_SECONDS}
"""
AUTOMOUNT_TEXT = f"""\
# {MANAGED}
[Unit]
Description=meshfleet shared folder, on demand

[Automount]
Where={layout.MOUNT_POINT}
TimeoutIdleSec=10min

[Install]
WantedBy=multi-user.target
"""


def mount(context: Context, desired: Desired) -> None:
    host, changes, wanted = context.host, context.changes, desired.node
    changes.directory(host.path(layout.STATE))
    if wanted.remote:
        software.install_client(context)
        changes.directory(host.path(layout.GATE), Access(0o750, readers=members.user_ids(desired.setup)))
        _make_mount_point(context)
        unit, automount = Unit(host, layout.MOUNT_UNIT), Unit(host, layout.AUTOMOUNT_UNIT)
        text = MOUNT_TEXT.format(remote=wanted.remote.replace("%", "%%"))
        edited = changes.file(unit.file, text) | changes.file(automount.file, AUTOMOUNT_TEXT)
        # The stored plan comes last, so that this also completes a run that was killed.
        if (edited or node.stored_node(host) != wanted) and not changes.check_mode:
            systemd.reload_units(host)
        automount.ensure_running(changes)
    node.store(context, layout.NODE, wanted)
    if wanted.remote:
        _link(context, wanted.path)


def unmount(context: Context, *, force: bool) -> None:
    host, changes = context.host, context.changes
    if _is_mounted(host) and changes.note(layout.MOUNT_POINT, "mounted", "not mounted"):
        # Both options keep it from asking the server. The kernel refuses if the mount is in use.
        argv = ["umount", "--internal-only", "--no-canonicalize", *(["--lazy"] if force else [])]
        done = host.run([*argv, layout.MOUNT_POINT], timeout=UNMOUNT_SECONDS)
        if _is_mounted(host):
            raise Problem(
                f"Could not unmount the shared folder: {done.complaint}",
                "Run this again when nothing uses it, or with -e storage_interrupt_work=true.",
            )
    # Only now: systemd would detach a mount that is in use.
    Unit(host, layout.AUTOMOUNT_UNIT).ensure_stopped(changes)


def remove(context: Context, path: str | None) -> None:
    host, changes, gate = context.host, context.changes, context.host.path(layout.GATE)
    if not changes.owns(gate):
        return
    unmount(context, force=False)
    for name in (layout.AUTOMOUNT_UNIT, layout.MOUNT_UNIT):
        Unit(host, name).remove(changes)
    if path and link_target(host, path) == layout.MOUNT_POINT and changes.note(path, "link", "absent"):
        link_at(host, path).unlink()
    if gate.exists() and changes.note(gate, "present", "absent"):
        point = host.path(layout.MOUNT_POINT)
        if point.exists():
            _set_immutable(point, False)
            point.rmdir()
        gate.rmdir()
    if not changes.check_mode:
        changes.remove(gate)


def link_target(host: Host, path: str) -> str | None:
    link = link_at(host, path)
    return str(link.readlink()) if link.is_symlink() else None


def link_at(host: Host, path: str) -> Path:
    """A plain path: a diagnosis follows each of the host's own that is used, and would hang on this one."""
    return Path(str(host.path(path)))


def _is_mounted(host: Host) -> bool:
    return any(mount.kind != "autofs" for mount in mounts.at(host, layout.MOUNT_POINT))


def _make_mount_point(context: Context) -> None:
    point = context.host.path(layout.MOUNT_POINT)
    if mounts.at(context.host, layout.MOUNT_POINT):
        return
    if not point.is_dir():
        if context.changes.note(point, "", "folder, closed to all"):
            point.mkdir(mode=0)
            _set_immutable(point, True)
    elif any(point.iterdir()):
        raise Problem(f"{layout.MOUNT_POINT} holds files, which a mount would hide.", "Move them away.")


def _set_immutable(folder: Path, is_immutable: bool) -> None:
    """Then not even root writes to the bare mount point. Some file systems lack the flag."""
    with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
        descriptor = os.open(folder, os.O_RDONLY | os.O_NOFOLLOW)
        stack.callback(os.close, descriptor)
        (flags,) = struct.unpack("l", fcntl.ioctl(descriptor, GET_FLAGS, bytes(8)))
        flags = flags | IMMUTABLE if is_immutable else flags & ~IMMUTABLE
        fcntl.ioctl(descriptor, SET_FLAGS, struct.pack("l", flags))


def _link(context: Context, path: str) -> None:
    """It is not in the ledger, which would also make ours a folder that the user puts in its place."""
    link, target = link_at(context.host, path), link_target(context.host, path)
    if target != layout.MOUNT_POINT and context.changes.note(path, target or "", layout.MOUNT_POINT):
        if target == layout.own_files(path):
            link.unlink()
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(layout.MOUNT_POINT)
