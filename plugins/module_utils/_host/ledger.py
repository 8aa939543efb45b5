"""What is ours on a host. An entry is written before the change, so a killed run forgets nothing."""

from __future__ import annotations

from pathlib import Path

from . import stored
from .access import Access

SYSTEM_STATE = Path("/var/lib/meshfleet")
VERSION = 1
# The command writes it beside the ledger, without waiting for the host's lock. It goes with the last entry.
PAUSE_FILE = "paused.json"


class Ledger:
    """Names by kind: `path`, `parent`, `user`, `login`, `own_folder` and `<subject>_package`."""

    def __init__(self, folder: Path, *, read_only: bool) -> None:
        self._file = folder / "ledger.json"
        self._read_only = read_only
        self._entries: dict[str, list[str]] = stored.load(self._file, version=VERSION)

    def names(self, kind: str) -> list[str]:
        return list(self._entries.get(kind, []))

    def record(self, kind: str, name: str) -> None:
        self._store(kind, {*self.names(kind), name})

    def forget(self, kind: str, name: str) -> None:
        self._store(kind, set(self.names(kind)) - {name})

    def _store(self, kind: str, names: set[str]) -> None:
        if sorted(names) == self.names(kind):
            return
        self._entries = {key: value for key, value in {**self._entries, kind: sorted(names)}.items() if value}
        if self._read_only:
            return
        folder = self._file.parent
        if not folder.exists():
            self._entries["own_folder"] = [str(folder)]
            folder.mkdir(parents=True)
        if self._entries.keys() - {"own_folder"}:
            stored.write_atomically(
                self._file, stored.dump(self._entries, version=VERSION).encode(), Access(0o644)
            )
        else:
            self._file.unlink()
            (folder / PAUSE_FILE).unlink(missing_ok=True)
            if self._entries.pop("own_folder", None) and not any(folder.iterdir()):
                folder.rmdir()
