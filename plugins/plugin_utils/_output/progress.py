"""The tasks that are under way, and when to name them."""

from __future__ import annotations

from dataclasses import dataclass, field

from .outcomes import duration, some_of

# Seconds. A terminal's line is redrawn; in a pipe every line stays, so they get rarer.
FIRST_ON_TERMINAL = 1
FIRST_IN_PIPE = 5
LONGEST_SILENCE = 60


@dataclass
class Running:
    name: str
    began: float
    # A label for each host that has not finished.
    hosts: dict[str, str] = field(default_factory=dict)
    finished: int = 0
    note: str = ""

    def line(self, now: float) -> str:
        labels = [label for label in self.hosts.values() if label]
        parts = [f"running ({duration(now - self.began)}): {self.name}"]
        if labels:
            parts.append(f"[{some_of(labels)}]")
        if self.finished:
            parts.append(f"({self.finished:,} done)")
        if self.note:
            parts.append(f"({self.note})")
        return " ".join(parts)

    def is_due_in_pipe(self, now: float, last_output: float) -> bool:
        """After a silence as long as the task had run before it. A task that prints progress gets none."""
        silent_since = max(last_output, self.began)
        return now - silent_since >= min(max(silent_since - self.began, FIRST_IN_PIPE), LONGEST_SILENCE)


class Progress:
    def __init__(self) -> None:
        self._tasks: dict[str, Running] = {}

    def start(self, task: str, name: str, host: str, label: str, now: float) -> None:
        self._tasks.setdefault(task, Running(name, now)).hosts[host] = label

    def note(self, task: str, text: str) -> None:
        if running := self._tasks.get(task):
            running.note = text

    def finish(self, task: str, host: str, *, skipped: bool = False) -> None:
        if running := self._tasks.get(task):
            running.hosts.pop(host, None)
            running.finished += not skipped

    def forget_finished(self) -> None:
        """Not in `finish`: with more hosts than forks, a task can be between two hosts."""
        self._tasks = {task: running for task, running in self._tasks.items() if running.hosts}

    def oldest(self) -> Running | None:
        return next((running for running in self._tasks.values() if running.hosts), None)
