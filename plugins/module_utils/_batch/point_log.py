"""Reading a point's log while it grows, from one attempt into the next."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from .point_folder import ATTEMPT, LOG, PointFolder

CHUNK_BYTES = 1 << 20


class PointLog:
    """It goes by position, not by an open file: at a Ray point's end, the whole log replaces the live one."""

    def __init__(self, point: PointFolder, last_lines: int | None = None) -> None:
        self.point, self._path = point, point.path / LOG
        self._attempt, self._earlier = self._current_attempt(), set(self._set_aside())
        self._position = 0 if last_lines is None else start_of_last_lines(self._path, last_lines)

    def news(self) -> Iterator[bytes | None]:
        """What has been written since the last call. None stands between two attempts."""
        while True:
            attempt, text = self._current_attempt(), read_at(self._path, self._position)
            # After the reading, which may have been of the next attempt's log.
            moved = [log for log in self._set_aside() if log not in self._earlier]
            self._earlier.update(moved)
            # What a node hands in when it wakes is set aside too, beside an attempt that goes on.
            if moved and not (self._current_attempt() == self._attempt and self._path.exists()):
                for log in moved:
                    yield from self._rest_of(log)
                continue
            self._attempt = attempt
            if not text:
                return
            self._position += len(text)
            yield text

    def _rest_of(self, log: Path) -> Iterator[bytes | None]:
        while text := read_at(log, self._position):
            self._position += len(text)
            yield text
        self._position = 0
        yield None

    def _current_attempt(self) -> object:
        start = self.point.start()
        return start.submission, start.failures, start.losses, start.task, start.process_group

    def _set_aside(self) -> list[Path]:
        names = sorted((name for name in self.point.entries() if name.startswith(ATTEMPT)), key=_by_number)
        return [log for name in names if (log := self.point.path / name / LOG).exists()]


def read_at(path: Path, position: int) -> bytes:
    try:
        with path.open("rb") as file:
            file.seek(position)
            return file.read(CHUNK_BYTES)
    except FileNotFoundError:
        return b""


def start_of_last_lines(path: Path, count: int) -> int:
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        # A last line counts whether or not it has ended.
        end = size - 1
        while count and end > 0:
            start = file.seek(max(0, end - CHUNK_BYTES))
            text, found = file.read(end - start), end - start
            while (found := text.rfind(b"\n", 0, found)) >= 0:
                count -= 1
                if not count:
                    return start + found + 1
            end = start
        return 0 if count else size
    return 0


def _by_number(name: str) -> tuple[int, str]:
    return len(name), name
