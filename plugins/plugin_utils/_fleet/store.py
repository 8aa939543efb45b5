"""What one task of a run leaves for the next. Ansible runs each in a process of its own, so these are files.

They lie in Ansible's private folder for the run, which it removes at the end. No secret is put here.
"""

from __future__ import annotations

import hashlib
import pickle
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Store:
    folder: Path

    def part(self, *names: str) -> Store:
        return Store(self.folder.joinpath(*names))

    def put(self, key: str, value: object) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self._file(key).write_bytes(pickle.dumps(value))

    def has(self, key: str) -> bool:
        return self._file(key).exists()

    def get(self, key: str) -> Any:
        """None if nothing was put."""
        return pickle.loads(self._file(key).read_bytes()) if self.has(key) else None

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _file(self, key: str) -> Path:
        # A host's name may be any text.
        return self.folder / hashlib.sha256(key.encode(errors="replace")).hexdigest()
