"""The controller's folders of fetched results."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...module_utils._batch import archives, disk
from ...module_utils._batch import folder as files
from ...module_utils._batch.contract import Held, Packed, Part
from ...module_utils._batch.folder import TABLE
from ...module_utils._batch.job import SINGLE, Job
from ...module_utils._host import lock, stored
from ...module_utils._host.digests import digest, file_sha256
from ...module_utils._host.problem import Problem

RECORD_VERSION = 1
PART = f"{files.OWN}-part-"
# Given what is here, it has the host pack what is lacking, and writes that archive to the path.
Download = Callable[[Held, Path], Packed]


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
    # Patterns for the files to fetch. Empty for all.
    only: Sequence[str] = ()

    def check_owner(self) -> None:
        self._record()

    def is_current(self, job: Job, stamp_digest: str, table: str) -> bool:
        """Whether it has just the results that the job's run folder has."""
        record = self._record()
        stamps = self._stamps(record)
        if job.layout == SINGLE:
            # The job's other sizes are here too.
            stamps = {name: stamp for name, stamp in stamps.items() if name == job.name}
        elif record.get("directory", job.directory) != job.directory:
            return False
        return digest(sorted(stamps.items())) == stamp_digest and self._table(record) == table

    def fetch(self, directory: str, download: Download) -> Fetched:
        """Bring the folder up to date with the run folder `directory`."""
        outcome, more = Fetched(), True
        self.path.mkdir(mode=0o770, parents=True, exist_ok=True)
        with lock.held(self.path), tempfile.TemporaryDirectory() as scratch:
            archive, record = Path(scratch, "results.tar"), self._record()
            while more:
                parts = {file.name.removeprefix(PART): file.stat().st_size for file in self._parts()}
                held = Held(self._stamps(record), list(self.only), self._table(record), parts)
                packed = download(held, archive)
                record = self._receive(record, directory, held, packed, archive)
                changed = bool(packed.stamps) or held.table != packed.table or held.stamps != record["stamps"]
                outcome, more = Fetched(outcome.changed or changed, packed.failed), packed.more
            if not outcome.failed:
                for file in self._parts():
                    file.unlink()
        return outcome

    def _receive(
        self, record: dict[str, Any], directory: str, held: Held, packed: Packed, archive: Path
    ) -> dict[str, Any]:
        """Return the new record."""
        known, stale = dict(held.stamps), list(packed.stale)
        # A user may delete a result on the host, but one from another run folder may be out of date.
        if record.get("directory", directory) != directory:
            stale += packed.gone
        for name in known.keys() & stale:
            self._set_aside(name)
            del known[name]
        stamps = {name: stamp for name, stamp in packed.stamps.items() if _is_plain(name)}
        if packed.part:
            archive = self._append(packed.part, archive)
            stamps = stamps if packed.part.is_last else {}
        has_table = packed.table not in ("", held.table)
        if stamps or has_table:
            # Listed beforehand, so that a fetch that is cut short leaves no result unaccounted for.
            record = self._save(record, directory, {**dict.fromkeys(stamps, ""), **known}, held.table)
        if packed.table != held.table:
            self._remove_table(held.table)
        if stamps or has_table:
            self._unpack(archive, stamps, known.keys(), has_table=has_table)
            archive.unlink()
        return self._save(record, directory, {**known, **stamps}, packed.table)

    def _append(self, part: Part, piece: Path) -> Path:
        whole = self.path / f"{PART}{Path(part.name).name}"
        with whole.open("ab") as target, piece.open("rb") as source:
            target.truncate(part.offset)
            shutil.copyfileobj(source, target)
            target.flush()
            os.fsync(target.fileno())
        return whole

    def _parts(self) -> list[Path]:
        return list(self.path.glob(f"{PART}*"))

    def _unpack(
        self, archive: Path, names: Iterable[str], known: Collection[str], *, has_table: bool
    ) -> None:
        """A point in `known` is here already, with the files that an earlier `only` chose."""
        scratch = self.path / f"{files.OWN}-arriving"
        shutil.rmtree(scratch, ignore_errors=True)
        with archive.open("rb") as file:
            archives.unpack(file, scratch)
        for name in names:
            (scratch / name).mkdir(exist_ok=True)
            if name not in known:
                self._set_aside(name)
            _add_missing(scratch / name, self.path / name)
        if has_table:
            (scratch / TABLE).rename(self.path / TABLE)
        shutil.rmtree(scratch)

    def _table(self, record: dict[str, Any]) -> str:
        """Its checksum when it was fetched, if it is still here."""
        return str(record.get("table", "")) if (self.path / TABLE).is_file() else ""

    def _remove_table(self, checksum: str) -> None:
        """One that the user has made or edited is set aside."""
        if (self.path / TABLE).is_file() and file_sha256(self.path / TABLE) == checksum:
            (self.path / TABLE).unlink()
        self._set_aside(TABLE)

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

    def _save(
        self, before: dict[str, Any], directory: str, stamps: dict[str, str], table: str
    ) -> dict[str, Any]:
        record = {"owner": self.owner, "directory": directory, "stamps": stamps}
        if table:
            record["table"] = table
        if record != before:
            content = stored.dump(record, version=RECORD_VERSION).encode()
            files.replace(self.path / files.FETCH_RECORD, content)
        return record


def _add_missing(source: Path, target: Path) -> None:
    if not os.path.lexists(target):
        source.rename(target)
    elif disk.is_folder(source) and disk.is_folder(target):
        for child in list(source.iterdir()):
            _add_missing(child, target / child.name)


def _is_plain(name: str) -> bool:
    return Path(name).name == name and name != ".."
