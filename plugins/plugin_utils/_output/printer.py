"""When outcomes and progress are printed. Ansible's threads and a timer all come here, under one lock."""

from __future__ import annotations

import atexit
import contextlib
import threading
import time
from collections.abc import Callable

from . import outcomes
from .outcomes import Host, Outcome
from .progress import FIRST_ON_TERMINAL, Progress
from .screen import Screen

TICK_SECONDS = 0.25
# How long an outcome waits for other hosts to join it, when its task goes on.
HOLD_SECONDS = 5


class Printer:
    def __init__(self, screen: Screen, style: Callable[[Outcome], dict[str, object]]) -> None:
        self.screen = screen
        self.progress = Progress()
        self._style = style
        self._held: list[tuple[Outcome, Host]] = []
        self._last_held = 0.0
        self._postponed: list[tuple[Outcome, Host]] = []
        self._problems: set[Outcome] = set()
        threading.Thread(target=self._keep_time, daemon=True).start()
        # An interrupted run sends no last event.
        atexit.register(self._close)

    def add(self, outcome: Outcome, host: Host) -> None:
        self._held.append((outcome, host))
        self._last_held = time.monotonic()

    def postpone(self, outcome: Outcome, host: Host) -> None:
        """For a problem that a later task should report. If none does, it is printed at the end."""
        self._postponed.append((outcome, host))

    def flush(self) -> None:
        held, self._held = self._held, []
        for outcome, hosts in outcomes.grouped(held):
            text = outcome.text
            if outcome in self._problems:
                text = "As above."
            elif outcome.is_problem:
                text = outcomes.without_repeats(text, self.screen.was_shown)
                self._problems.add(outcome)
            entry = f"{outcomes.heading(outcome, hosts)}\n{outcomes.indented(text)}"
            self.screen.show(entry.rstrip(), **self._style(outcome))
            if outcome.diff:
                self.screen.show(outcome.diff)

    def flush_all(self) -> None:
        self.flush()
        # A host that is asleep is so for every task.
        first = {(outcome.text, host): outcome for outcome, host in reversed(self._postponed)}
        self._postponed = []
        self._held = [
            (outcome, host) for (text, host), outcome in first.items() if not self.screen.was_shown(text)
        ]
        self.flush()
        self.progress = Progress()
        self.screen.set_status("")

    def _close(self) -> None:
        with contextlib.suppress(OSError), self.screen.lock:
            self.flush_all()

    def _keep_time(self) -> None:
        # A pipe's reader may leave early, as `head` does.
        with contextlib.suppress(OSError):
            while True:
                time.sleep(TICK_SECONDS)
                with self.screen.lock:
                    self._tick(time.monotonic())

    def _tick(self, now: float) -> None:
        if now - self._last_held >= HOLD_SECONDS:
            self.flush()
        running = self.progress.oldest()
        if self.screen.is_terminal:
            is_long = running and now - running.began >= FIRST_ON_TERMINAL
            self.screen.set_status(running.line(now) if running and is_long else "")
        elif running and running.is_due_in_pipe(now, self.screen.last_output):
            self.screen.show(running.line(now))
