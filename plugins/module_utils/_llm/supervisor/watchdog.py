"""Tells when an engine has loaded, and when it hangs. Its own /health stays green with a dead rank."""

from __future__ import annotations

import http.client
import re
import threading
import time
from collections.abc import Callable

from ..._host import http as web
from .. import api
from ..node import Checks, Head

MOST_FIRST_TRIES = 3


class Watchdog:
    def __init__(self, node: Head, is_busy: Callable[[], bool]) -> None:
        """It starts at once."""
        self.has_loaded = False
        self.fault: str | None = None
        self._node, self._is_busy = node, is_busy
        self._stopped = threading.Event()
        self._error = ""
        threading.Thread(target=self._run, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _run(self) -> None:
        checks, began = self._node.checks, time.monotonic()
        while self._ask(checks.loaded_path if checks else "/health", timeout=10) is None:
            if checks and time.monotonic() - began > checks.load_timeout:
                self.fault = f"It did not load within {checks.load_timeout} s."
            if self.fault or self._stopped.wait(0.2):
                return
        # The first request may have to compile kernels.
        if checks and not any(self._computes(checks.load_timeout) for _ in range(MOST_FIRST_TRIES)):
            self.fault = f"It has loaded, and does not answer: {self._error}."
            return
        self.has_loaded = True
        if checks:
            self.fault = self._watch(checks)

    def _watch(self, checks: Checks) -> str | None:
        """A trial may queue behind long requests, so progress on those counts as an answer."""
        progress, last_sign = self._progress(checks), time.monotonic()
        first_doubt = None
        while not self._stopped.wait(min(10, checks.timeout / 4)):
            earlier, progress = progress, self._progress(checks) or progress
            quiet = min(checks.quiet_seconds, checks.timeout / 2) if self._is_busy() else checks.quiet_seconds
            if progress != earlier:
                last_sign, first_doubt = time.monotonic(), None
            elif first_doubt and time.monotonic() - first_doubt >= checks.timeout:
                return f"It has computed nothing for {checks.timeout} s: {self._error}."
            elif first_doubt or time.monotonic() - last_sign >= quiet:
                first_doubt = first_doubt or time.monotonic()
                if self._computes(checks.timeout):
                    progress, last_sign, first_doubt = self._progress(checks), time.monotonic(), None
        return None

    def _computes(self, timeout: float) -> bool:
        path, body = api.trial(self._node.name, self._node.task, tokens=2)
        return not self._stopped.is_set() and self._ask(path, body=body, timeout=timeout) is not None

    def _progress(self, checks: Checks) -> list[str] | None:
        text = self._ask(checks.progress_path, timeout=min(30, checks.timeout / 2))
        return None if text is None else re.findall(checks.progress_pattern, text, re.MULTILINE)

    def _ask(self, path: str, *, body: object = None, timeout: float) -> str | None:
        try:
            return web.ask_text(self._node.url + path, body=body, timeout=timeout)
        except (OSError, http.client.HTTPException) as error:
            self._error = str(error)
            return None
