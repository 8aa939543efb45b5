"""The kernel's table of mounts. Unlike a look at a mounted folder, reading it never waits for a server."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from .host import Host

REMOTE_KINDS = (
    "nfs",
    "cifs",
    "smb",
    "fuse.sshfs",
    "fuse.rclone",
    "fuse.glusterfs",
    "autofs",
    "ceph",
    "lustre",
    "9p",
    "beegfs",
    "gpfs",
)


@dataclass(frozen=True)
class Mount:
    point: str
    kind: str
    source: str = ""
    # The file system itself, and not only this view of it.
    is_read_only: bool = False

    @property
    def is_remote(self) -> bool:
        return self.kind.startswith(REMOTE_KINDS)


def table(host: Host) -> list[Mount]:
    found = []
    for line in host.read("/proc/self/mountinfo").splitlines():
        place, _, origin = line.partition(" - ")
        kind, _, rest = origin.partition(" ")
        source, _, options = rest.partition(" ")
        found.append(Mount(unescape(place.split(" ")[4]), kind, unescape(source), "ro" in options.split(",")))
    return found


def at(host: Host, point: str) -> list[Mount]:
    return [mount for mount in table(host) if mount.point == point]


def above(host: Host, path: str) -> list[Mount]:
    """Those at the path and at its parents, outermost first."""
    found = (mount for mount in table(host) if PurePosixPath(path).is_relative_to(mount.point))
    return sorted(found, key=lambda mount: len(mount.point))


def unescape(text: str) -> str:
    """The kernel and NFS's tables write a space as \\040."""
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), text)
