"""Looks that may never return, such as at a share whose server sleeps."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)
Answer = TypeVar("Answer")


def answers_within(
    seconds: float | None, look: Callable[[Key], Answer], keys: Iterable[Key]
) -> dict[Key, Answer]:
    """Look at all at once. Those that have not answered in time are left out, and do not delay the exit."""
    answers: dict[Key, Answer] = {}
    errors: list[Exception] = []

    def answer(key: Key) -> None:
        try:
            answers[key] = look(key)
        except Exception as error:
            errors.append(error)

    began = time.monotonic()
    threads = {key: threading.Thread(target=answer, args=[key], daemon=True) for key in keys}
    for thread in threads.values():
        thread.start()
    for thread in threads.values():
        thread.join(None if seconds is None else max(0, began + seconds - time.monotonic()))
    if errors:
        raise errors[0]
    return {key: answers[key] for key in threads if key in answers}
