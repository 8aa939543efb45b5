"""The controller's ends of moving files: inputs to a host, and results from it."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
import tarfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...module_utils._batch import archives, disk
from ...module_utils._batch import folder as files
from ...module_utils._host import stored
from ...module_utils._host.problem import Problem

RECORD_VERSION = 1
# Given the stamps of what is here, it returns the host's reply and the archive that came with it.
Ask = Callable[[dict[str, str]], tuple[dict[str, Any], Path]]


def pack_inputs(sources: Mapping[str, Path], archive: Path) -> None:
    """`sources` are files, by their paths in a point's folder."""
    with tarfile.open(archive, "w") as packed:
        for path, file in sources.items():
            archives.add(packed, file.resolve(), path)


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

    def stamps(self) -> dict[str, str]:
        """Of the results that are here. It refuses a folder that is somebody else's."""
        names = [path.name for path in self.path.glob("*")]
        record = self._load()
        is_foreign = self.path.is_file() or not all(name.startswith(files.OWN) for name in names)
        if record.get("owner", None if is_foreign else self.owner) != self.owner:
            raise Problem(
                f"{self.path} holds other files than results of {self.owner}.", "Give `fetch` a new folder."
            )
        return {
            name: stamp for name, stamp in record.get("stamps", {}).items() if (self.path / name).is_dir()
        }

    def fetch(self, directory: str, ask: Ask) -> Fetched:
        """Bring the folder up to date with the run folder `directory`."""
        outcome, more = Fetched(), True
        with self._exclusively():
            while more:
                known = self.stamps()
                reply, archive = ask(known)
                stale = list(reply["stale"])
                # A user may delete a result on the host, but one from another run folder may be out of date.
                if self._load().get("directory", directory) != directory:
                    stale += reply["gone"]
                stamps = {name: stamp for name, stamp in reply["stamps"].items() if _is_plain(name)}
                for name in known.keys() & stale:
                    self._set_aside(name)
                    del known[name]
                if stamps:
                    # Listed beforehand, so that a fetch that is cut short leaves no result unaccounted for.
                    self._save(directory, {**known, **dict.fromkeys(stamps, "")})
                    self._unpack(archive, list(stamps))
                self._save(directory, {**known, **stamps})
                outcome = Fetched(outcome.changed or bool(stamps or stale), reply["failed_points"])
                more = reply["more"]
        return outcome

    @contextlib.contextmanager
    def _exclusively(self) -> Iterator[None]:
        self.path.mkdir(mode=0o770, parents=True, exist_ok=True)
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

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

    def _load(self) -> dict[str, Any]:
        return (
            stored.load(self.path / files.FETCH_RECORD, version=RECORD_VERSION) if self.path.is_dir() else {}
        )

    def _save(self, directory: str, stamps: Mapping[str, str]) -> None:
        record = {"owner": self.owner, "directory": directory, "stamps": stamps}
        if record != self._load():
            files.replace(
                self.path / files.FETCH_RECORD, stored.dump(record, version=RECORD_VERSION).encode()
            )


def _is_plain(name: str) -> bool:
    return Path(name).name == name and name != ".."
