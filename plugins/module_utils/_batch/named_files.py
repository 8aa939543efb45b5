"""Which of the paths that a job names are its inputs: the files that were there when it was first staged."""

from __future__ import annotations

import os
from collections.abc import Collection
from pathlib import Path

from .._host.digests import digest
from .._storage import published as shared
from . import disk
from . import folder as files
from .folder import RunFolder
from .job import Job
from .named_paths import NamedPaths
from .recipe import Recipe
from .tracking import MISSING, Tracker

# A system's own files change with every update, or with every look.
SYSTEM = (
    "/usr /bin /sbin /lib /lib32 /lib64 /etc /proc /sys /dev/fd /dev/stdin /dev/stdout /dev/stderr".split()
)


class NamedFiles:
    def __init__(self, folder: RunFolder, job: Job, tracker: Tracker, never: Collection[str]) -> None:
        self.paths = NamedPaths(job, folder.point(job, "any").path)
        self._file, self._tracker, self._never = folder.own / "named.json", tracker, [*never, *SYSTEM]
        self._saved: dict[str, bool] = files.load(self._file).get("was_there", {})
        # By the digest of a path, which may hold a secret. Until a point has run, no file can be its output.
        self._was_there = dict(self._saved) if folder.submissions.exists() else {}
        self._checksums: dict[str, str | None] = {}
        embedded = Path(job.ray_launchers[0]).parents[1] if job.ray_launchers else None
        self._shared = tuple(f"{path}/" for path in shared.environment(embedded).values())

    def of(self, recipe: Recipe) -> dict[str, str]:
        """The checksums, by path."""
        paths = self.paths.of(recipe)
        for path in paths.difference(self._checksums):
            self._checksums[path] = self._checksum(path)
        return {path: checksum for path in paths if (checksum := self._checksums[path])}

    @property
    def is_saved(self) -> bool:
        return self._was_there == self._saved

    def save(self) -> None:
        if not self.is_saved:
            files.replace(self._file, files.dump_compactly({"was_there": self._was_there}))
            self._saved = dict(self._was_there)

    def _checksum(self, path: str) -> str | None:
        # By its spelling alone: a look would wait for a server that sleeps.
        if f"{path}/".startswith(self._shared):
            return None
        is_file = os.path.isfile(path)  # noqa: PTH113 (never raises)
        if not self._was_there.setdefault(digest(path)[:16], is_file) or disk.is_under(path, self._never):
            return None
        return self._tracker.checksum(path) if is_file else MISSING
