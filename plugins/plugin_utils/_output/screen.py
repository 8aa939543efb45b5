"""Ansible's display, with a status line below it that gives way to every message."""

from __future__ import annotations

import io
import os
import sys
import time
from typing import Any

ERASE_LINE = "\r\x1b[K"
# A line that wrapped could not be erased.
WRAP_OFF, WRAP_ON = "\x1b[?7l", "\x1b[?7h"


class Screen:
    def __init__(self, display: Any) -> None:
        # Ansible holds this lock while it forks or prompts, so our thread disturbs neither.
        self.lock = display._lock
        self.is_terminal = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
        self.last_output = time.monotonic()
        self._status = ""
        self._shown: list[str] = []
        self._process = os.getpid()
        # Reports, warnings and prompts pass no callback, and Display has no hook for them.
        self._display, display.display = display.display, self.show
        if isinstance(sys.stdout, io.TextIOWrapper):
            # Otherwise a pipe gets nothing until a buffer is full.
            sys.stdout.reconfigure(line_buffering=True)

    def show(self, msg: str, *arguments: Any, **options: Any) -> None:
        if os.getpid() != self._process:
            # A worker only sends its message to the main process, where it comes here again.
            self._display(msg, *arguments, **options)
            return
        with self.lock:
            self.set_status("")
            self._display(msg, *arguments, **options)
            self.last_output = time.monotonic()
            self._shown.append(_words(msg))

    def was_shown(self, text: str) -> bool:
        words = _words(text)
        return any(words in message for message in reversed(self._shown))

    def set_status(self, line: str) -> None:
        if line != self._status:
            self._status = line
            sys.stdout.write(f"{ERASE_LINE}{WRAP_OFF}{_words(line)}{WRAP_ON}" if line else ERASE_LINE)
            sys.stdout.flush()


def _words(text: str) -> str:
    return " ".join(text.split())
