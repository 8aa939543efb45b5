"""A stored set of a job's files. It is never changed, so a point keeps the files that it ran with."""

from __future__ import annotations

import os
import shutil
import stat
import time
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._host.digests import file_sha256
from .._host.disk import flush
from .._host.problem import Problem
from . import archives, commits, disk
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
        start, times = len(str(self.path)) + 1, _times(record)
        found = {
            f"{parent}/{name}"[start:]
            for parent, _, names in os.walk(self.path)
            for name in names
            if not name.endswith(".pyc") or not parent.endswith("/__pycache__")
        }
        return (
            self.path.is_dir()
            and found == record["files"].keys()
            and all(_is_intact(f"{self.path}/{path}", record["files"][path], times) for path in found)
        )

    def fill(self, listing: Listing, archive: str | None, on_host: Mapping[str, str], **facts: Any) -> None:
        """`archive` has the controller's files that no earlier set has. `facts` are kept in the record."""
        scratch, checksums = self.path.with_name("new"), listing.shared_checksums
        shutil.rmtree(scratch, ignore_errors=True)
        earlier = find(self.path.parent, checksums.values())
        folders = listing.modes.keys() - listing.checksums.keys()
        for path in {"", *folders, *(path.rpartition("/")[0] for path in checksums)}:
            (scratch / path).mkdir(parents=True, exist_ok=True)
        for path in folders:
            (scratch / path).chmod(listing.modes[path] | 0o700)
        # In the past, so that any write gives a file another time. Even, as some file systems need.
        moment = int(time.time()) // 2 * 2 - 2
        times, sources, written = {float(moment)}, dict(origins(on_host, listing)), []
        with archives.copier(archive) as copy_sent:
            for path, checksum in checksums.items():
                file, mode = scratch / path, listing.modes[path] & 0o555 | 0o400
                if checksum in earlier and _link(earlier[checksum], file, mode):
                    times.add(file.lstat().st_mtime)
                    continue
                if checksum in earlier or path in sources:
                    shutil.copyfile(earlier.get(checksum) or sources[path], file)
                else:
                    copy_sent(checksum, file)
                if not file.is_file() or file_sha256(file) != checksum:
                    raise Problem(f"The input {path} changed while it was being copied.", "Run this again.")
                file.chmod(mode)
                os.utime(file, (moment, moment))
                written.append(file)
        if len(written) >= commits.MANY_FILES:
            commits.flush_folder(scratch)
        else:
            for one in (*written, *(Path(parent) for parent, _, _ in os.walk(scratch))):
                flush(one)
        if self.path.exists():
            self.path.rename(disk.unused(self.path.parent, f"{self.path.name}-altered-"))
        files.save(self._record, {"files": checksums, "time": moment, "times": sorted(times), **facts})
        scratch.rename(self.path)


def find(stores: Path, checksums: Iterable[str]) -> dict[str, str]:
    """The path of a file with each of these checksums, if a stored set has one."""
    wanted, found = set(checksums), dict[str, str]()
    for file in sorted(stores.glob("*.json"), key=lambda file: file.stat().st_mtime_ns, reverse=True):
        if len(found) == len(wanted):
            break
        record, store = files.load(file), file.with_suffix("")
        times = _times(record)
        for path, checksum in record.get("files", {}).items():
            if (
                checksum in wanted
                and checksum not in found
                and _is_intact(f"{store}/{path}", checksum, times)
            ):
                found[checksum] = f"{store}/{path}"
    return found


def _times(record: Mapping[str, Any]) -> set[float]:
    """A file that has one of them has not been written since it was stored."""
    return set(record.get("times", [record.get("time")]))


def _is_intact(file: str, checksum: str, times: Collection[float]) -> bool:
    try:
        return os.lstat(file).st_mtime in times or file_sha256(Path(file)) == checksum
    except OSError:
        return False


def _link(earlier: str, file: Path, mode: int) -> bool:
    """Sets share the files that have not changed, where the file system allows."""
    status = os.lstat(earlier)
    # A time that a write has just given may be given again by the next one.
    if status.st_mode != stat.S_IFREG | mode or status.st_mtime_ns % (2 * 10**9):
        return False
    try:
        os.link(earlier, file)
    except OSError:
        return False
    return True
