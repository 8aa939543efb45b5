"""Hiding the values of a job's `env` in what users are shown, since any of them may be a secret."""

from __future__ import annotations

import contextlib
from pathlib import Path

from .._host import hiding
from .job import Job
from .points import Point
from .recipe import Recipe

TAIL_CHARACTERS, TAIL_LINES = 2000, 5
# The longest spelling of one character: four bytes in octal.
MOST_BYTES_A_CHARACTER = 16


def hide(job: Job, text: str, point: Point | None = None) -> str:
    """Each value becomes $NAME. Without a point, only the text between a value's placeholders is known."""
    return hiding.hide(text, secrets(job, point))


def tail(job: Job, log: Path, point: Point | None = None) -> list[str]:
    """A log's last lines, with the values hidden."""
    texts = secrets(job, point)
    # More than is shown, so that a value is still recognised where the cut splits it.
    size = (TAIL_CHARACTERS + max(map(len, texts), default=0)) * MOST_BYTES_A_CHARACTER
    try:
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - size))
            text = file.read(size).decode(errors="replace")
    except OSError:
        return []
    return hiding.hide(text, texts, max(0, len(text) - TAIL_CHARACTERS)).strip().splitlines()[-TAIL_LINES:]


def secrets(job: Job, point: Point | None) -> dict[str, str]:
    """Each text to hide, and its variable's name."""
    values = [(name, part) for name, template in job.env.items() for part in template[::2]]
    if point:
        # A point of an earlier sweep may lack a value that `env` now uses.
        with contextlib.suppress(KeyError):
            values += Recipe(job, point).env.items()
    return hiding.texts_of(values)
