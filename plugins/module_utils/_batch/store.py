"""A stored set of a job's files. It is never changed, so a point keeps the files that it ran with."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._host.digests import file_sha256
from .._host.problem import Problem
from . import archives, disk
from . import folder as files
from .contract import Listing
from .listing import origins


@dataclass(frozen=True)
class Store:
    path: Path

    @property
    def _record(self) -> Path:
        return self.path.with_suffix(".json")

    def record(self) -> dict[str, Any]:
        return files.load(self._record)

    def is_whole(self) -> bool:
        """A program that is run by hand in a staged folder can write here, through the links."""
        record = self.record()
        if "files" not in record:
            # Version 1 did not list them.
            return self.path.is_dir()
        found = {
            str(Path(parent, name).relative_to(self.path)): Path(parent, name)
            for parent, _, names in os.walk(self.path)
            for name in names
            if not name.endswith(".pyc") or Path(parent).name != "__pycache__"
        }
        return (
            self.path.is_dir()
            and found.keys() == record["files"].keys()
            and all(
                file.lstat().st_mtime == record["time"] or file_sha256(file) == record["files"][path]
                for path, file in found.items()
            )
        )

    def fill(self, listing: Listing, archive: str | None, on_host: Mapping[str, str], **facts: Any) -> None:
        """`archive` has the controller's files. `facts` are kept in the record."""
        scratch = self.path.with_name("new")
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(parents=True)
        if archive:
            with Path(archive).open("rb") as sent:
                archives.unpack(sent, scratch)
        for path in listing.modes.keys() - listing.checksums.keys():
            (scratch / path).mkdir(parents=True, exist_ok=True)
            (scratch / path).chmod(listing.modes[path] | 0o700)
        for path, origin in origins(on_host, listing):
            (scratch / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(origin, scratch / path)
        # In the past, so that any write gives a file another time. Even, as some file systems need.
        moment = int(time.time()) // 2 * 2 - 2
        for path, checksum in listing.shared_checksums.items():
            if not (scratch / path).is_file() or file_sha256(scratch / path) != checksum:
                raise Problem(f"The input {path} changed while it was being copied.", "Run this again.")
            (scratch / path).chmod(listing.modes[path] & 0o555 | 0o400)
            os.utime(scratch / path, (moment, moment))
        disk.flush_trees([scratch])
        if self.path.exists():
            self.path.rename(disk.unused(self.path.parent, f"{self.path.name}-altered-"))
        files.save(self._record, {"files": listing.shared_checksums, "time": moment, **facts})
        scratch.rename(self.path)
