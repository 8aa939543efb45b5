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
ATTRIBUTE = "system.posix_acl_access"
HEADER = struct.pack("<I", 2)
ENTRY = struct.Struct("<HHI")
OWNER, NAMED_USER, GROUP, MASK, OTHERS = 0x01, 0x02, 0x04, 0x10, 0x20
NO_ID = 0xFFFFFFFF


@dataclass(frozen=True)
class Access:
    mode: int
    uid: int = field(default_factory=os.geteuid)
    gid: int = field(default_factory=os.getegid)
    # Sorted ids of users who get the group's permissions.
    readers: tuple[int, ...] = ()

    @classmethod
    def of(cls, path: Path) -> Access:
        status, acl = path.lstat(), b""
        with contextlib.suppress(OSError):
            acl = os.getxattr(path, ATTRIBUTE)[len(HEADER) :]
        readers = tuple(uid for tag, _, uid in ENTRY.iter_unpack(acl) if tag == NAMED_USER)
        return cls(stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid, readers)

    def apply(self, path: Path) -> None:
        # Root also writes in the service user's folders, where a link could lead anywhere.
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            os.fchown(descriptor, self.uid, self.gid)
            with contextlib.suppress(OSError):
                os.removexattr(descriptor, ATTRIBUTE)
            os.fchmod(descriptor, self.mode)
            if self.readers:
                self._admit_readers(descriptor, path.parent)
        finally:
            os.close(descriptor)

    def _admit_readers(self, descriptor: int, folder: Path) -> None:
        owner, group, others = self.mode >> 6 & 7, self.mode >> 3 & 7, self.mode & 7
        entries = [
            (OWNER, owner, NO_ID),
            *((NAMED_USER, group, uid) for uid in self.readers),
            (GROUP, group, NO_ID),
            (MASK, group, NO_ID),
            (OTHERS, others, NO_ID),
        ]
        try:
            os.setxattr(descriptor, ATTRIBUTE, HEADER + b"".join(ENTRY.pack(*entry) for entry in entries))
        except OSError as error:
            raise Problem(
                f"Could not set an ACL in {folder}: {error.strerror}.",
                "Turn POSIX ACLs on for that file system (on ZFS: zfs set acltype=posixacl DATASET).",
            ) from None

    def __str__(self) -> str:
        readers = f", also for users {list(self.readers)}" if self.readers else ""
        return f"mode {self.mode:04o}, owner {self.uid}:{self.gid}{readers}"
