"""Who may open a file: owner, mode, and further readers through a POSIX ACL.

An ACL, unlike a group, takes effect in shells that are already open.
"""

from __future__ import annotations

import contextlib
import os
import stat
import struct
from dataclasses import dataclass, field
from pathlib import Path

from .problem import Problem

# The kernel's format (linux/posix_acl_xattr.h): a version, then entries of tag, permissions and id.
ACL, INHERITED_ACL = "system.posix_acl_access", "system.posix_acl_default"
HEADER = struct.pack("<I", 2)
ENTRY = struct.Struct("<HHI")
OWNER, NAMED_USER, GROUP, MASK, OTHERS = 0x01, 0x02, 0x04, 0x10, 0x20
NO_ID = 0xFFFFFFFF
OPEN_TO_ALL = [(tag, 7, NO_ID) for tag in (OWNER, GROUP, OTHERS)]


@dataclass(frozen=True)
class Access:
    mode: int
    uid: int = field(default_factory=os.geteuid)
    gid: int = field(default_factory=os.getegid)
    # Sorted ids of users who get the group's permissions.
    readers: tuple[int, ...] = ()
    # Whoever gets into the folder may change all that is made in it, whatever its maker's umask.
    shared_below: bool = False

    @classmethod
    def of(cls, path: Path) -> Access:
        status = path.lstat()
        readers = tuple(uid for tag, _, uid in _read_acl(path, ACL) if tag == NAMED_USER)
        shared_below = _read_acl(path, INHERITED_ACL) == OPEN_TO_ALL
        return cls(stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid, readers, shared_below)

    def apply(self, path: Path) -> None:
        # Root also writes in the service user's folders, where a link could lead anywhere.
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            os.fchown(descriptor, self.uid, self.gid)
            for attribute in (ACL, INHERITED_ACL):
                with contextlib.suppress(OSError):
                    os.removexattr(descriptor, attribute)
            os.fchmod(descriptor, self.mode)
            if self.readers:
                _write_acl(descriptor, ACL, self._entries(), path.parent)
            if self.shared_below:
                _write_acl(descriptor, INHERITED_ACL, OPEN_TO_ALL, path.parent)
        finally:
            os.close(descriptor)

    def _entries(self) -> list[tuple[int, int, int]]:
        owner, group, others = self.mode >> 6 & 7, self.mode >> 3 & 7, self.mode & 7
        return [
            (OWNER, owner, NO_ID),
            *((NAMED_USER, group, uid) for uid in self.readers),
            (GROUP, group, NO_ID),
            (MASK, group, NO_ID),
            (OTHERS, others, NO_ID),
        ]

    def __str__(self) -> str:
        readers = f", also for users {list(self.readers)}" if self.readers else ""
        shared = ", contents shared" if self.shared_below else ""
        return f"mode {self.mode:04o}, owner {self.uid}:{self.gid}{readers}{shared}"


def _read_acl(path: Path, attribute: str) -> list[tuple[int, ...]]:
    try:
        return list(ENTRY.iter_unpack(os.getxattr(path, attribute)[len(HEADER) :]))
    except OSError:
        return []


def _write_acl(descriptor: int, attribute: str, entries: list[tuple[int, int, int]], folder: Path) -> None:
    try:
        os.setxattr(descriptor, attribute, HEADER + b"".join(ENTRY.pack(*entry) for entry in entries))
    except OSError as error:
        raise Problem(
            f"Could not set an ACL in {folder}: {error.strerror}.",
            "Turn POSIX ACLs on for that file system (on ZFS: zfs set acltype=posixacl DATASET).",
        ) from None
