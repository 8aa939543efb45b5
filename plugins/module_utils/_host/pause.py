"""Whether the owner has taken this host back. All that starts work here asks, and none needs root for that.

A host that was set up with root is paused by root, as a whole. On any other, an account pauses what runs as
itself: its local jobs, and its embedded node.
"""

from __future__ import annotations

import contextlib
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from . import stored, user_state
from .access import Access
from .ledger import PAUSE_FILE, SYSTEM_STATE
from .messages import Message
from .problem import Problem

VERSION = 1
SYSTEM_FILE = SYSTEM_STATE / PAUSE_FILE


@dataclass(frozen=True)
class Pause(Message):
    # Running points are to stop here, and do not wait for their end.
    now: bool = False
    # The account that asked, and when.
    by: str = ""
    since: float = 0


def own_file() -> Path:
    return user_state.folder() / PAUSE_FILE


def file_to_change(verb: str) -> Path:
    """For `meshfleet VERB`."""
    if SYSTEM_FILE.with_name("ledger.json").exists():
        if os.geteuid() != 0:
            cause = f"Only root may {verb} this host, since that concerns everybody's work."
            raise Problem(
                cause, f"Run `sudo meshfleet {verb}`, or `meshfleet {verb} HOST` on your controller."
            )
        return SYSTEM_FILE
    if os.geteuid() == 0 and os.environ.get("SUDO_USER", "root") != "root":
        raise Problem(
            "Nothing here was set up with root, so each account has its own work.", "Leave out sudo."
        )
    return own_file()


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
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    stored.write_atomically(file, stored.dump(asdict(pause), version=VERSION).encode(), Access(0o644))
