"""Versioned JSON documents, and writes that a crash cannot leave half done."""

from __future__ import annotations

import json
import os
import tempfile
from pathlib import Path
from typing import Any

from .access import Access
from .problem import Problem


def dump(document: dict[str, Any], *, version: int) -> str:
    return json.dumps({"version": version, **document}, indent=2, sort_keys=True) + "\n"


def load(path: Path, *, version: int, oldest: int | None = None) -> dict[str, Any]:
    """The stored document without its version; empty if there is none. Versions from `oldest` pass too."""
    try:
        document = json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise Problem(f"{path} is damaged: {error}.", "Restore the file, or delete it.") from None
    found = document.pop("version", None) if isinstance(document, dict) else None
    if found not in range(oldest or version, version + 1):
        raise Problem(
            f"{path} has format version {found}, and this release reads version {version}.",
            "Upgrade meshfleet.compute to the release that wrote it.",
        )
    return dict(document)


def write_atomically(path: Path, content: bytes, access: Access) -> None:
    descriptor, scratch = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        access.apply(Path(scratch))
        Path(scratch).replace(path)
    finally:
        Path(scratch).unlink(missing_ok=True)
