"""Whether a job waits for the jobs upstream, or is held back by them."""

from __future__ import annotations

from pathlib import Path

from .._host.problem import Problem
from . import folder as files
from .folder import RunFolder

# Of the lock and the ticket of the process that waits.
NAME = "waiter"


def is_waiting(folder: RunFolder) -> bool:
    return folder.locks.is_held(NAME)


def obstacle(folder: RunFolder) -> Problem | None:
    """Why a job that no longer waits was not submitted."""
    if folder.is_copy:
        return None
    if found := files.load(_file(folder)):
        return Problem(**found)
    if folder.ticket(NAME).exists() and not is_waiting(folder):
        return Problem("The process that waited for the jobs that it needs was ended.", "Run batch.yml.")
    return None


def hold_back(folder: RunFolder, problem: Problem) -> None:
    files.save(_file(folder), problem.as_dict())


def forget_obstacle(folder: RunFolder) -> None:
    _file(folder).unlink(missing_ok=True)


def _file(folder: RunFolder) -> Path:
    return folder.own / "held-back.json"
