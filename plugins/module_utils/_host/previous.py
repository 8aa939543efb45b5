"""A service's files from before a change, kept until that is confirmed or rolled back."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from . import stored
from .access import Access
from .changes import Changes

VERSION = 1


def save(changes: Changes, file: Path, node: Mapping[str, Any] | None, paths: Iterable[Path]) -> None:
    """`node` is the plan that the service ran on. The files may hold secrets."""
    texts = {str(path): path.read_text() for path in paths if path.exists()}
    changes.file(file, stored.dump({"node": node, "files": texts}, version=VERSION).encode(), Access(0o600))


def node(file: Path) -> dict[str, Any] | None:
    return stored.load(file, version=VERSION).get("node")


def files(file: Path) -> dict[Path, str]:
    return {Path(path): text for path, text in stored.load(file, version=VERSION).get("files", {}).items()}
