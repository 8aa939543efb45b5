"""Whether the owner has taken this host back. All that starts work here asks, and none needs root for that.

Root pauses the whole host. Any other account pauses only what runs as itself: local jobs, an embedded node.
"""

from __future__ import annotations

import contextlib
from dataclasses import asdict, dataclass
from pathlib import Path

from . import stored, user_state
from .access import Access
from .ledger import SYSTEM_STATE
from .messages import Message
from .problem import Problem

VERSION = 1
NAME = "paused.json"
SYSTEM_FILE = SYSTEM_STATE / NAME


@dataclass(frozen=True)
class Pause(Message):
    # Running points are to stop here, and do not wait for their end.
    now: bool = False
    # The account that asked, and when.
    by: str = ""
    since: float = 0


def own_file() -> Path:
    return user_state.folder() / NAME


def read() -> Pause | None:
    """The one that holds for this account. It never raises."""
    found = [pause for file in (SYSTEM_FILE, own_file()) if (pause := load(file))]
    return max(found, key=lambda pause: pause.now, default=None)


def is_paused() -> bool:
    return read() is not None


def load(file: Path) -> Pause | None:
    with contextlib.suppress(OSError):
        try:
            values = stored.load(file, version=VERSION)
            return Pause(**values) if values else None
        except (Problem, TypeError):
            # A damaged file still says that somebody has paused.
            return Pause()
    return None


def store(file: Path, pause: Pause) -> None:
    stored.write_atomically(file, stored.dump(asdict(pause), version=VERSION).encode(), Access(0o644))
