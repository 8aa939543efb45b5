"""Checksums of inputs that stay where they are: linked files and folders, and files that a command names.

A file is read again only if its size, times or inode differ from those at the last reading.
"""

from __future__ import annotations

import hashlib
import marshal
import os
import stat
import time
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._host.digests import digest, file_sha256
from .._host.problem import Problem
from . import folder as files
from .folder import MANIFEST, OWN, SUBMIT_SCRIPT, TASK_FILE, RunFolder
from .listing import SKIPPED, Identity, identity
from .point_folder import ATTEMPT

MOST_BYTES, MOST_FILES = 1 << 40, 2_000_000
# A second write within one tick of a file system's clock would leave the times as they are.
TICK_NANOSECONDS = 2 * 10**9
LARGE_BYTES = 1 << 20
MISSING = "missing"
# A file's path below the tracked one, then its size, mtime, ctime and inode.
Entry = tuple[str, int, int, int, int]
# What one run has found, by the path and what is left out of it. Sized jobs share their links.
Readings = dict[tuple[str, frozenset[Identity]], "Reading"]


@dataclass(frozen=True)
class Reading:
    checksum: str
    # Of all entries together. Empty if one is too recent to be trusted.
    stamp: str
    # Each file's entry and checksum, by its path. None if the stamp showed that nothing was touched.
    files: dict[str, list[Any]] | None = None
    # One of the files that differ from the last reading.
    example: str = ""


class Tracker:
    def __init__(self, folder: RunFolder, left_out: Collection[Identity], readings: Readings) -> None:
        self._folder, self._left_out, self._readings = folder, frozenset(left_out), readings
        self._known: dict[str, list[str]] = files.load(self._summary_file).get("paths", {})
        self.found: dict[str, Reading] = {}

    def checksum(self, path: str) -> str:
        if path not in self.found:
            key = (path, self._left_out)
            if key not in self._readings:
                self._readings[key] = self._read(path)
            self.found[path] = self._readings[key]
        return self.found[path].checksum

    def newest_write(self, path: str) -> int:
        """The latest mtime of a file at or below the path, in nanoseconds."""
        entries = [] if self.checksum(path) == MISSING else self._entries(path)
        return max((entry[2] for entry in entries), default=0)

    @property
    def is_saved(self) -> bool:
        return self._summary() == self._known

    def save(self) -> None:
        """The cache only saves time, so it is no change to the run folder."""
        if self.is_saved:
            return
        for path, reading in self.found.items():
            if reading.files and "" not in reading.files:
                files.replace(self._detail_file(path), files.dump_compactly({"files": reading.files}))
        self._known = self._summary()
        files.replace(self._summary_file, files.dump_compactly({"paths": self._known}))

    def _summary(self) -> dict[str, list[str]]:
        return {path: [reading.stamp, reading.checksum] for path, reading in self.found.items()}

    @property
    def _summary_file(self) -> Path:
        return self._folder.own / "checksums.json"

    def _detail_file(self, path: str) -> Path:
        return self._folder.own / f"checksums-{digest(path)}.json"

    def _read(self, path: str) -> Reading:
        if not os.path.exists(path):  # noqa: PTH110 (never raises)
            return Reading(MISSING, "")
        trusted_before, entries = time.time_ns() - TICK_NANOSECONDS, self._entries(path)
        # Version 2 of marshal gives the same bytes for the same values, and is thrice as quick as repr.
        stamp = hashlib.sha256(marshal.dumps(entries, 2)).hexdigest()
        if self._known.get(path, [""])[0] == stamp:
            return Reading(self._known[path][1], stamp)

        earlier = files.load(self._detail_file(path)).get("files", {})
        checksums = {
            name: known[-1] for name, *now in entries if (known := earlier.get(name, []))[:-1] == now
        }
        unread = [entry for entry in entries if entry[0] not in checksums]
        checksums.update(_read_files(path, unread))
        trusted = {entry[0]: list(entry[1:]) for entry in entries if entry[3] < trusted_before}
        differing = (
            name for name in [*checksums, *earlier] if checksums.get(name) != earlier.get(name, [None])[-1]
        )
        return Reading(
            checksums[""] if "" in checksums else digest(sorted(checksums.items())),
            stamp if len(trusted) == len(entries) else "",
            {name: [*trusted.get(name, []), checksum] for name, checksum in checksums.items()},
            next(differing, "") if earlier else "",
        )

    def _entries(self, path: str) -> list[Entry]:
        status, entries, size = Path(path).stat(), list[Entry](), 0
        if stat.S_ISREG(status.st_mode):
            batches = iter([[("", status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)]])
        else:
            batches = self._walk(path, "", (identity(status),))
        for batch in batches:
            entries += batch
            size += sum(entry[1] for entry in batch)
            if size > MOST_BYTES or len(entries) > MOST_FILES:
                raise Problem(
                    f"{path} has more than {MOST_BYTES >> 40} TiB or {MOST_FILES:,} files, "
                    "which is too much to check for changes.",
                    f"Link it as NAME: {{path: {path}, track: false}}.",
                )
        return entries

    def _walk(self, root: str, prefix: str, above: tuple[Identity, ...]) -> Iterator[list[Entry]]:
        """The files of each folder. Links are followed, as the program would follow them."""
        entries, folders = [], []
        inodes_left_out = {inode for _, inode in self._left_out}
        for name, status in _statuses(f"{root}/{prefix}"):
            if status.st_ino in inodes_left_out and identity(status) in self._left_out:
                continue
            if stat.S_ISREG(status.st_mode):
                entries.append(
                    (prefix + name, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
                )
            elif stat.S_ISDIR(status.st_mode) and name not in SKIPPED and identity(status) not in above:
                folders.append((name, identity(status)))
        yield entries
        for name, folder in folders:
            yield from self._walk(root, f"{prefix}{name}/", (*above, folder))


def _statuses(folder: str) -> Iterator[tuple[str, os.stat_result]]:
    """What cannot be looked at is left out: the program cannot read it either."""
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except (PermissionError, FileNotFoundError, NotADirectoryError):
        return
    try:
        for name in _without_records(os.listdir(descriptor)):  # noqa: PTH208 (by descriptor, for speed)
            try:
                yield name, os.stat(name, dir_fd=descriptor)
            except OSError:
                continue
    finally:
        os.close(descriptor)


def _without_records(names: list[str]) -> list[str]:
    """Another job's results are an input. Our records of them, and its earlier attempts, are not."""
    if f"/{OWN}" not in "/".join(["", *names]):
        return names
    ours = (MANIFEST, SUBMIT_SCRIPT, TASK_FILE) if OWN in names else ()
    return [name for name in names if not name.startswith((OWN, ATTEMPT)) and name not in ours]


def _read_files(root: str, entries: list[Entry]) -> dict[str, str]:
    def read(name: str) -> str:
        try:
            return file_sha256(Path(root, name))
        except (PermissionError, FileNotFoundError):
            return "unreadable"

    # Threads gain on large files, and lose on small ones.
    large = [name for name, size, *_ in entries if size >= LARGE_BYTES]
    with ThreadPoolExecutor(4) as threads:
        reading = threads.map(read, large)
        small = {name: read(name) for name, size, *_ in entries if size < LARGE_BYTES}
        return {**small, **dict(zip(large, reading))}
