"""Making a run folder that was copied or moved its own."""

from __future__ import annotations

import secrets

from . import folder as files
from . import waiting
from .folder import RunFolder


def settle(folder: RunFolder) -> None:
    """The caller has the folder exclusively."""
    is_copy = folder.is_copy
    if is_copy:
        # They are the original's, and so are their tasks in Slurm's queue and on Ray's nodes.
        for submission in folder.submissions.glob("*"):
            (submission / "cancelled").touch()
            (submission / "ended").touch()
        for name in [*folder.tickets(), *folder.notices()]:
            folder.ticket(name).unlink()
        waiting.forget_obstacle(folder)
    if is_copy or not folder.id_file.exists():
        files.replace(folder.id_file, secrets.token_hex(8).encode())
    place = {"path": str(folder.path), "inode": folder.own.stat().st_ino}
    if files.load(folder.place_file) != place:
        files.save(folder.place_file, place)
