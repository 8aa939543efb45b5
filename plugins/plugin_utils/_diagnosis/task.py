"""A role's task as part of a diagnosis, which keeps each call and each failure."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ansible.errors import AnsibleConnectionFailure

from .._fleet.store import Store
from .gathering import Gathering

Values = dict[str, Any]


@dataclass(frozen=True)
class RecordedTask:
    gathering: Gathering
    # The subject's, which its step `validate` clears.
    store: Store
    subject: str
    name: str
    host: str
    # The same, unless the task is delegated.
    reached: str
    # It stands in for site.yml, and not for status.yml.
    is_preview: bool
    # For the task's `Remote` to fill.
    calls: list[Values] = field(default_factory=list)

    def run(self, work: Callable[[], Values]) -> Values:
        try:
            result = work()
        except Exception as error:
            self._fail(f"{type(error).__name__}: {error}")
            if isinstance(error, AnsibleConnectionFailure):
                self.gathering.note_silence(self.reached, str(error))
            raise
        finally:
            about = {"host": self.reached, "subject": self.subject}
            self.gathering.add_calls(self.host, [{**about, **call} for call in self.calls])
        if result.get("failed"):
            self._fail(result["msg"])
        return {**result, "changed": False}

    def raise_if_silent(self) -> None:
        if error := self.gathering.silence_of(self.reached):
            raise AnsibleConnectionFailure(error)

    def has_dropped(self, host: str) -> bool:
        """Whether site.yml would have lost the host by now. A diagnosis keeps it in the play."""
        return self.store.part("dropped").has(host)

    def _fail(self, error: str) -> None:
        self.gathering.add_failure(self.host, f"{self.subject}, {self.name}", error)
        if self.is_preview and self.reached == self.host:
            self.store.part("dropped").put(self.host, True)


def hide_raw_replies(action: Any) -> None:
    """-vvv prints them. Below that, no_log would only hide why SSH has failed."""
    action._connection._play_context.no_log = action._display.verbosity >= 3
