"""A node keeps each job's last set of inputs for a while, so that the next submission sends only changes."""

from __future__ import annotations

import contextlib
import os
import shutil
import time
from pathlib import Path

from ...._ray import published
from ... import disk
from ...store import Store

KEPT_DAYS = 7


def keep(stores: Path, identity: str) -> None:
    """Move the newest set out of a spool that is about to go."""
    records = sorted(stores.glob("*.json"), key=lambda file: file.stat().st_mtime_ns)
    if not records or not (store := Store(records[-1].with_suffix(""))).record()["files"]:
        return
    for entry in set(stores.iterdir()) - {records[-1], store.path}:
        disk.remove(entry)
    place, oldest = _folder() / identity, time.time() - KEPT_DAYS * 86400
    place.parents[1].mkdir(mode=0o700, exist_ok=True)
    place.parent.mkdir(exist_ok=True)
    for other in place.parent.iterdir():
        # Another job may be taking its own back.
        with contextlib.suppress(FileNotFoundError):
            if other == place or other.stat().st_mtime < oldest:
                shutil.rmtree(other, ignore_errors=True)
    os.utime(stores)
    stores.rename(place)


def take_back(stores: Path, identity: str) -> None:
    if not stores.exists() and (_folder() / identity).exists():
        stores.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(OSError):
            (_folder() / identity).rename(stores)


def _folder() -> Path:
    return Path.home() / published.CACHE / "inputs"
