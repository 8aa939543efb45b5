"""Measures how fast a loaded engine serves, and keeps its /metrics where other accounts can read them."""

from __future__ import annotations

import contextlib
import http.client
import math
import re
import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..._host import http as web
from ..node import Head
from ..place import Place
from ..state import READY
from .relay import Relay

METRICS_PATH = "/metrics"
# An engine logs each request, so an idle one is seldom asked.
LOOK_SECONDS, IDLE_SECONDS = 2.0, 15.0
# The rates are over so many looks.
WINDOW = 5


class Sample(NamedTuple):
    time: float
    served: int
    tokens: float | None
    # Whether a request has run since the sample before.
    was_busy: bool


def count_tokens(counters: Sequence[Sequence[str]], pages: Mapping[str, str]) -> float | None:
    if not any(path in pages for path, _ in counters):
        return None
    return sum(float(n) for path, pattern in counters for n in re.findall(pattern, pages.get(path, "")))


def rates(samples: Sequence[Sample]) -> tuple[float, float | None]:
    """Requests and tokens a second."""
    first, last = samples[0], samples[-1]
    seconds = last.time - first.time
    requests = round((last.served - first.served) / seconds, 2)
    if first.tokens is None or last.tokens is None:
        return requests, None
    # The watchdog's trials are nobody's work.
    is_used = any(sample.was_busy for sample in list(samples)[1:])
    return requests, round((last.tokens - first.tokens) / seconds, 1) if is_used else 0


class Meter:
    def __init__(self, place: Place, node: Head, relay: Relay) -> None:
        """It starts at once, and is for one load of the engine."""
        self._place, self._node, self._relay = place, node, relay
        self._counters = node.checks.token_counters if node.checks else []
        self._stopped, self._writing = threading.Event(), threading.Lock()
        self._tokens: float | None = None
        self._last_read = -math.inf
        threading.Thread(target=self._run, daemon=True).start()

    def stop(self) -> None:
        with self._writing:
            self._stopped.set()
            self._place.metrics.unlink(missing_ok=True)
            self._relay.set_state(requests_per_second=None, tokens_per_second=None)

    def _run(self) -> None:
        while self._relay.state.phase != READY and not self._stopped.wait(0.1):
            continue
        samples = deque([self._sample(self._relay.state.served)], WINDOW + 1)
        while not self._stopped.wait(LOOK_SECONDS):
            samples.append(self._sample(samples[-1].served))
            requests, tokens = rates(samples)
            with self._writing, contextlib.suppress(OSError):
                if not self._stopped.is_set():
                    self._relay.set_state(requests_per_second=requests, tokens_per_second=tokens)

    def _sample(self, served_before: int) -> Sample:
        was_busy = self._relay.is_busy or self._relay.state.served != served_before
        if was_busy or time.monotonic() - self._last_read >= IDLE_SECONDS:
            self._read_engine()
        return Sample(time.monotonic(), self._relay.state.served, self._tokens, was_busy)

    def _read_engine(self) -> None:
        pages = {}
        for path in dict.fromkeys([METRICS_PATH, *(path for path, _ in self._counters)]):
            with contextlib.suppress(OSError, http.client.HTTPException):
                if not self._stopped.is_set():
                    pages[path] = web.ask_text(self._node.url + path, timeout=IDLE_SECONDS)
        self._last_read = time.monotonic()
        # A request that ends between two pages is missed for a moment.
        if (tokens := count_tokens(self._counters, pages)) is not None:
            self._tokens = max(tokens, self._tokens or 0)
        with self._writing, contextlib.suppress(OSError):
            if METRICS_PATH in pages and not self._stopped.is_set():
                scratch = self._place.metrics.with_suffix(".new")
                scratch.write_text(pages[METRICS_PATH], encoding="utf-8")
                scratch.replace(self._place.metrics)
