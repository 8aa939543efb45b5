"""Software that is named by its content. A new version goes beside the old one, which a rollback needs."""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from . import disk
from .changes import Changes

SCRATCH = ".building"


@dataclass(frozen=True)
class Installs:
    folder: Path
    # Tells the installs from other things in the folder.
    prefix: str = ""

    def path(self, name: str) -> Path:
        return self.folder / f"{self.prefix}{name}"

    def names(self) -> list[str]:
        found = (path.name for path in self.folder.glob(f"{self.prefix}*"))
        return sorted(name.removeprefix(self.prefix) for name in found if name != SCRATCH)

    @contextlib.contextmanager
    def building(self, name: str, *, what: str, room: int = 0) -> Iterator[Path]:
        """Yields the path of a file or folder to make. It gets its name only when it is whole and on disk."""
        scratch = self.folder / SCRATCH
        shutil.rmtree(scratch, ignore_errors=True)
        disk.require_room(self.folder, room, what)
        scratch.mkdir(parents=True)
        made = scratch / name
        yield made
        for path in (*made.rglob("*"), made):
            disk.flush(path)
        shutil.rmtree(self.path(name), ignore_errors=True)
        made.rename(self.path(name))
        shutil.rmtree(scratch)

    def remove_others(self, changes: Changes, *names: str | None) -> None:
        for other in self.names():
            if other not in names:
                changes.remove(self.path(other))
        changes.remove(self.folder / SCRATCH)
