"""NFS's tables of exports: our lines, and what the user's say."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path

from .._host import mounts
from .._host.changes import MANAGED
from .._host.digests import digest
from .._host.host import Host, read_text
from .._host.stages import Context
from .node import Export

FILE = "/etc/exports.d/meshfleet.exports"
# What is exported now, whether a file or a command asked for it.
LIVE = "/var/lib/nfs/etab"
ENTRY = re.compile(r'\s*(?:"([^"]*)"|([^\s#]+))([^#]*)')


@dataclass(frozen=True)
class Line:
    folder: str
    # Its clients and their options.
    rest: str

    @property
    def is_ours(self) -> bool:
        return f"fsid={_fsid(self.folder)}" in self.rest

    @property
    def is_root(self) -> bool:
        """NFSv4 then serves nothing outside this folder."""
        return bool(re.search(r"\bfsid=(0|root)\b", self.rest))


def others(host: Host) -> list[Line]:
    """The user's own."""
    files = [host.path("/etc/exports"), *host.path("/etc/exports.d").glob("*.exports"), host.path(LIVE)]
    return [line for file in files for line in _read(file) if not line.is_ours]


def options(host: Host, folder: str, owner: tuple[int, int]) -> str:
    disk = next(path for path in (Path(folder), *Path(folder).parents) if _is_disk(host, path))
    return ",".join(
        [
            # Only root can mount, since `secure` asks for a port below 1024.
            "rw,sync,secure,no_subtree_check",
            # Ids differ between hosts, so every account acts as the folder's owner.
            "all_squash,anonuid={},anongid={}".format(*owner),
            # Without its disk, the bare mount point is not served.
            f"mountpoint={disk}",
            # A device's number can change with a boot, and some file systems have none.
            f"fsid={_fsid(folder)}",
        ]
    )


def write(context: Context, export: Export, flags: str) -> bool:
    lines = [f"{_escape(export.folder)} {address}({flags})\n" for address in export.addresses]
    return context.changes.file(context.host.path(FILE), f"# {MANAGED}\n{''.join(lines)}")


def load(context: Context, export: Export, flags: str, *, is_edited: bool) -> None:
    """Not `exportfs -r`, which would also load the user's edits and drop what they exported by hand."""
    live = _live(context.host)
    wanted = {f"{address}:{export.folder}" for address in export.addresses}
    missing = wanted if is_edited else wanted - live
    if missing and context.changes.note("NFS exports", _listed(live), _listed(live | wanted)):
        _exportfs(context.host, "-i", "-o", flags, *sorted(missing))
    _unload(context, live - wanted)


def remove(context: Context) -> None:
    context.changes.remove(context.host.path(FILE))
    _unload(context, _live(context.host))


def _unload(context: Context, entries: set[str]) -> None:
    if entries and context.changes.note("NFS exports", _listed(entries), ""):
        _exportfs(context.host, "-u", *sorted(entries))


def _live(host: Host) -> set[str]:
    ours = (line for line in _read(host.path(LIVE)) if line.is_ours)
    return {f"{line.rest.strip().partition('(')[0]}:{line.folder}" for line in ours}


def _exportfs(host: Host, *arguments: str) -> None:
    remedy = "Serve a folder on a local disk that NFS can export, such as ext4, XFS, Btrfs or ZFS."
    host.must(["exportfs", *arguments], doing="change NFS's exports", remedy=remedy)


def _read(file: Path) -> list[Line]:
    found = map(ENTRY.match, read_text(file).replace("\\\n", " ").splitlines())
    return [Line(os.path.normpath(mounts.unescape(one[1] or one[2] or "")), one[3]) for one in found if one]


def _is_disk(host: Host, path: Path) -> bool:
    """Of a name that an option can hold."""
    is_plain = re.fullmatch(r"[\w/.-]+", str(path), re.ASCII)
    return path == path.parent or bool(is_plain and os.path.ismount(host.path(str(path))))


def _fsid(folder: str) -> str:
    return digest(["meshfleet", folder])


def _escape(path: str) -> str:
    return re.sub(r'[\s"#\\]', lambda match: f"\\{ord(match[0]):03o}", path, flags=re.ASCII)


def _listed(entries: set[str]) -> str:
    return "\n".join(sorted(entries))
