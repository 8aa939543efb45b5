"""The controller's folders of fetched results."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...module_utils._batch import archives, disk
from ...module_utils._batch import folder as files
from ...module_utils._batch.contract import Packed
from ...module_utils._batch.job import SINGLE, Job
from ...module_utils._host import lock, stored
from ...module_utils._host.digests import digest
from ...module_utils._host.problem import Problem

RECORD_VERSION = 1
# Given the stamps of what is here, it has the host pack what is lacking, and writes that archive to the path.
Download = Callable[[dict[str, str], Path], Packed]


@dataclass
class Fetched:
    changed: bool = False
    # Causes, by point.
    failed: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Results:
    """A folder on the controller that holds one job's finished points."""

    path: Path
    # The host and the job.
    owner: str

    def check_owner(self) -> None:
        self._record()

    def is_current(self, job: Job, stamp_digest: str) -> bool:
        """Whether it has just the results that the job's run folder has."""
        record = self._record()
        stamps = self._stamps(record)
        if job.layout == SINGLE:
            # The job's other sizes are here too.
            stamps = {name: stamp for name, stamp in stamps.items() if name == job.name}
        elif record.get("directory", job.directory) != job.directory:
            return False
        return digest(sorted(stamps.items())) == stamp_digest

    def fetch(self, directory: str, download: Download) -> Fetched:
        """Bring the folder up to date with the run folder `directory`."""
        outcome, more = Fetched(), True
        self.path.mkdir(mode=0o770, parents=True, exist_ok=True)
        with lock.held(self.path), tempfile.TemporaryDirectory() as scratch:
            archive, record = Path(scratch, "results.tar"), self._record()
            while more:
                known = self._stamps(record)
                packed = download(known, archive)
                stale = list(packed.stale)
                # A user may delete a result on the host, but one from another run folder may be out of date.
                if record.get("directory", directory) != directory:
                    stale += packed.gone
                stamps = {name: stamp for name, stamp in packed.stamps.items() if _is_plain(name)}
                for name in known.keys() & stale:
                    self._set_aside(name)
                    del known[name]
                if stamps:
                    # Listed beforehand, so that a fetch that is cut short leaves no result unaccounted for.
                    record = self._save(record, directory, {**known, **dict.fromkeys(stamps, "")})
                    self._unpack(archive, list(stamps))
                record = self._save(record, directory, {**known, **stamps})
                outcome = Fetched(outcome.changed or bool(stamps or stale), packed.failed)
                more = packed.more
        return outcome

    def _unpack(self, archive: Path, names: list[str]) -> None:
        scratch = self.path / f"{files.OWN}-arriving"
        shutil.rmtree(scratch, ignore_errors=True)
        with archive.open("rb") as file:
            archives.unpack(file, scratch)
        for name in names:
            (scratch / name).mkdir(exist_ok=True)
            self._set_aside(name)
            (scratch / name).rename(self.path / name)
        shutil.rmtree(scratch)

    def _set_aside(self, name: str) -> None:
        if os.path.lexists(self.path / name):
            (self.path / name).rename(disk.unused(self.path, f"{name}.earlier-"))

    def _record(self) -> dict[str, Any]:
        """Empty for a new folder. It refuses a folder that is somebody else's."""
        # Before the record is read: another run's first fetch writes that, and then results.
        is_new = not self.path.is_file() and all(
            one.name.startswith(files.OWN) for one in self.path.glob("*")
        )
        record = {}
        if self.path.is_dir():
            record = stored.load(self.path / files.FETCH_RECORD, version=RECORD_VERSION)
        if record.get("owner", self.owner if is_new else None) != self.owner:
            raise Problem(
                f"{self.path} holds other files than results of {self.owner}.", "Give `fetch` a new folder."
            )
        return record

    def _stamps(self, record: dict[str, Any]) -> dict[str, str]:
        """Of the results that are still here."""
        return {
            name: stamp for name, stamp in record.get("stamps", {}).items() if (self.path / name).is_dir()
        }

    def _save(self, before: dict[str, Any], directory: str, stamps: dict[str, str]) -> dict[str, Any]:
        record = {"owner": self.owner, "directory": directory, "stamps": stamps}
        if record != before:
            content = stored.dump(record, version=RECORD_VERSION).encode()
            files.replace(self.path / files.FETCH_RECORD, content)
        return record


def _is_plain(name: str) -> bool:
    return Path(name).name == name and name != ".."
