"""The distribution's NFS programs."""

from __future__ import annotations

import shutil

from .._host import mounts, packages
from .._host.host import SYSTEM_PATH, Host
from .._host.stages import Context
from .._host.systemd import Unit
from . import layout

# Two names in the ledger, since the server's package must be removed first.
CLIENT, SERVER = "storage", "storage_server"
# NFS's packages bring it, and Debian starts it on every address. NFSv4 has no use for it.
RPCBIND_UNITS = ("rpcbind.socket", "rpcbind.service")


def install_client(context: Context) -> None:
    host, changes = context.host, context.changes
    if _has(host, "mount.nfs"):
        return
    is_new = not _has(host, "rpcbind")
    if is_new:
        changes.ledger.record(f"{CLIENT}_package", "rpcbind")
    packages.install(host, changes, _package(host, "nfs-common"), subject=CLIENT)
    if is_new:
        # Not masked: a mount of the user's that needs it still starts it.
        for name in RPCBIND_UNITS:
            Unit(host, name).disable(changes)


def install_server(context: Context) -> None:
    install_client(context)
    if not _has(context.host, "exportfs"):
        package = _package(context.host, "nfs-kernel-server")
        packages.install(context.host, context.changes, package, subject=SERVER)


def is_rpcbind_ours(context: Context) -> bool:
    """Or will be."""
    return "rpcbind" in context.changes.ledger.names(f"{CLIENT}_package") or not _has(context.host, "rpcbind")


def disown(context: Context) -> None:
    """The user has come to rely on the packages."""
    ledger = context.changes.ledger
    for kind in (f"{SERVER}_package", f"{CLIENT}_package"):
        for package in ledger.names(kind):
            ledger.forget(kind, package)


def remove(context: Context) -> None:
    if _has_other_nfs_mounts(context.host):
        disown(context)
    for subject in (SERVER, CLIENT):
        context.warnings.extend(packages.remove_ours(context.host, context.changes, subject=subject))


def _has_other_nfs_mounts(host: Host) -> bool:
    listed = [line.partition("#")[0].split()[2:3] for line in host.read("/etc/fstab").splitlines()]
    kinds = [kind for found in listed for kind in found]
    kinds += [mount.kind for mount in mounts.table(host) if mount.point != layout.MOUNT_POINT]
    return not {"nfs", "nfs4"}.isdisjoint(kinds)


def _package(host: Host, on_debian: str) -> str:
    return on_debian if packages.family(host, wanted="NFS") == "debian" else "nfs-utils"


def _has(host: Host, program: str) -> bool:
    path = ":".join(str(host.path(folder)) for folder in SYSTEM_PATH.split(":"))
    return shutil.which(program, path=path) is not None
