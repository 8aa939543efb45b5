"""Receiving one file over several streams, from the first source that gives it whole."""

from __future__ import annotations

import errno
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Protocol

from ..._host.problem import Problem
from .hub import ERRORS
from .job import Item
from .partial import Partial

STREAMS, SAVE_SECONDS = 4, 2
DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EROFS, errno.EFBIG)


class Source(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def is_relay(self) -> bool:
        """It may pass on what it has not checked yet, unless it is asked for `checked` bytes."""

    def read(self, item: Item, start: int, end: int, checked: bool, /) -> Iterator[tuple[int, bytes]]:
        """Blocks with their offsets. It may end early, and is then asked again."""

    def pause(self, item: Item, error: Exception, stalls: int, stalled_seconds: float, /) -> float:
        """Seconds until the next try, after one that brought nothing. It raises a Problem to give up."""

    def checksum(self, item: Item, /) -> str | None:
        """The SHA-256 of its own copy, if it has told that."""

    def damage(self, item: Item) -> Problem: ...


class Receiver:
    def __init__(self, item: Item, sources: Sequence[Source]) -> None:
        self.partial, self._sources = Partial(item), sources
        # The one in use.
        self.source: Source | None = None
        self._wants_checked = False

    def run(self) -> None:
        """What one source gave is kept for the next, and for the next run."""
        problems = []
        try:
            self.partial.open()
            for source in self._sources:
                self.source = source
                try:
                    self._receive_checked(source)
                except Problem as problem:
                    problems.append(problem)
                else:
                    self.partial.complete()
                    return
        finally:
            self.source = None
            self.partial.close()
        # The hub is the last source, and the reason why it failed is the one to mend.
        raise problems[-1 if self.partial.item.from_hub else 0]

    def _receive_checked(self, source: Source) -> None:
        partial = self.partial
        # The damage may be in what came earlier, or in what a neighbour replaces once it has noticed it too.
        for attempt in range(2 if source.is_relay or partial.received_bytes else 1):
            self._wants_checked = attempt > 0
            self._receive(source)
            if partial.digest.is_right and source.checksum(partial.item) in (None, partial.digest.sha256):
                return
            partial.restart()
        raise source.damage(partial.item)

    def _receive(self, source: Source) -> None:
        pieces, stop, saved = iter(self.partial.pieces), threading.Event(), time.monotonic()
        with ThreadPoolExecutor(STREAMS) as pool:
            running = {pool.submit(self._stream, source, pieces, stop) for _ in range(STREAMS)}
            try:
                while (has_hashed := self.partial.hash_on()) or running:
                    ended, running = wait(running, 0 if has_hashed else 0.05, FIRST_EXCEPTION)
                    for stream in ended:
                        stream.result()
                    if time.monotonic() > saved + SAVE_SECONDS:
                        self.partial.save()
                        saved = time.monotonic()
            finally:
                stop.set()

    def _stream(self, source: Source, pieces: Iterator[int], stop: threading.Event) -> None:
        for piece in pieces:
            stalls, heard = 0, time.monotonic()
            while not stop.is_set() and (span := self.partial.missing(piece)):
                error = self._copy(source, span, stop)
                if error and self.partial.missing(piece) == span:
                    stalls += 1
                    stop.wait(source.pause(self.partial.item, error, stalls, time.monotonic() - heard))
                else:
                    stalls, heard = 0, time.monotonic()

    def _copy(self, source: Source, span: tuple[int, int], stop: threading.Event) -> Exception | None:
        """Returns what went wrong on the network."""
        try:
            for offset, block in source.read(self.partial.item, *span, self._wants_checked):
                self.partial.write(offset, block)
                if stop.is_set():
                    break
        except ERRORS as error:
            if getattr(error, "errno", None) in DISK_ERRORS:
                raise
            return error
        return None
