"""The controller's ends of moving files: inputs to a host, and results from it."""

from __future__ import annotations

import itertools
import shutil
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ...module_utils._batch import folder as files
from ...module_utils._batch import inputs
from ...module_utils._host.problem import Problem


def pack_inputs(sources: Mapping[str, Path], archive: Path) -> None:
    with zipfile.ZipFile(archive, "w", strict_timestamps=False) as packed:
        for name, path in sources.items():
            for relative, file in inputs.walk(path):
                packed.write(file, f"{name}/{relative}")


@dataclass(frozen=True)
class Results:
    """A folder on the controller that holds one job's finished points."""

    path: Path
    # The host and the job.
    owner: str

    @property
    def _record(self) -> Path:
        return self.path / ".meshfleet-fetched.json"

    def stamps(self) -> dict[str, str]:
        """Of the results that are here. It refuses a folder that is somebody else's."""
        record = files.load(self._record)
        is_foreign = self.path.exists() and (not self.path.is_dir() or any(self.path.iterdir()))
        if record.get("owner", None if is_foreign else self.owner) != self.owner:
            raise Problem(
                f"{self.path} holds other files than results of {self.owner}.", "Give `fetch` a new folder."
            )
        return {
            name: stamp for name, stamp in record.get("stamps", {}).items() if (self.path / name).is_dir()
        }

    def add(self, archive: Path, stamps: Mapping[str, str]) -> None:
        known, scratch = self.stamps(), self.path / ".meshfleet-arriving"
        self.path.mkdir(mode=0o770, parents=True, exist_ok=True)
        files.save(self._record, {"owner": self.owner, "stamps": known})
        shutil.rmtree(scratch, ignore_errors=True)
        with zipfile.ZipFile(archive) as packed:
            packed.extractall(scratch)
        for name in (name for name in stamps if Path(name).name == name and name != ".."):
            (scratch / name).mkdir(parents=True, exist_ok=True)
            if (self.path / name).exists():
                earlier = (self.path / f"{name}.earlier-{number}" for number in itertools.count(1))
                (self.path / name).rename(next(path for path in earlier if not path.exists()))
            (scratch / name).rename(self.path / name)
        shutil.rmtree(scratch, ignore_errors=True)
        files.save(self._record, {"owner": self.owner, "stamps": {**known, **stamps}})
