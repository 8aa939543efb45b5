"""Printing a log that arrives in pieces, with its secrets hidden."""

from __future__ import annotations

import os
import re
import sys

from .._batch.redaction import MOST_BYTES_A_CHARACTER
from .._host import hiding
from .._host.text import printable

# A progress bar ends its lines with a carriage return alone.
LINE = re.compile(r"([^\r\n]*)(?:\r?\n|\r)")
LONGEST_HELD = 1 << 16


class LogPrinter:
    def __init__(self, secrets: dict[str, str], prefix: str = "") -> None:
        self._secrets, self._prefix, self._held = secrets, prefix, b""
        self._margin = MOST_BYTES_A_CHARACTER * max(map(len, secrets), default=0)
        self._is_mid_line = False

    def write(self, piece: bytes) -> None:
        """Unless there is no need, half a line waits for its rest, which may complete a secret."""
        text = self._held + piece
        end = self._end_of_whole(text) if self._secrets or self._prefix else len(text)
        self._held = text[end:]
        self._print(text[:end])

    def end_line(self) -> None:
        if self._held or self._is_mid_line:
            text, self._held = self._held, b""
            self._print(text + b"\n")

    def _end_of_whole(self, text: bytes) -> int:
        end = max(text.rfind(b"\n"), text.rfind(b"\r", 0, -1)) + 1
        if len(text) - end > LONGEST_HELD + self._margin:
            # So long a line is cut, but not inside a secret.
            cut = len(text) - self._margin
            before, after = text[max(0, cut - self._margin) : cut], text[cut:]
            if self._hidden(before) + self._hidden(after) == self._hidden(before + after):
                return cut
        return end

    def _hidden(self, text: bytes) -> str:
        return hiding.hide(text.decode(errors="surrogateescape"), self._secrets)

    def _print(self, text: bytes) -> None:
        if not text:
            return
        shown = self._hidden(text)
        if self._prefix:
            lines = LINE.findall(shown if shown.endswith(("\r", "\n")) else f"{shown}\n")
            shown = "".join(f"{self._prefix}{line}\n" for line in lines)
        self._is_mid_line = not shown.endswith("\n")
        sys.stdout.buffer.write(shown.encode(errors="surrogateescape"))
        sys.stdout.buffer.flush()


def note(text: str) -> None:
    """Ours, so not among the log's own lines."""
    os.write(sys.stderr.fileno(), f"{printable(text)}\n".encode(errors="replace"))
