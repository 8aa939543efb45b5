"""The leader's HTTP API, as a client on the leader sees it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .._host import http, idle
from .._host.host import Host, read_text, wait_for
from .._host.problem import Problem
from .._host.systemd import Unit
from . import layout
from .contract import Completion
from .layout import LOG_HINT
from .node import Leader

PROMPT, TOKENS = "The three primary colours are", 32
# Restarts after which a model that does not load never will.
MOST_RESTARTS = 3


@dataclass(frozen=True)
class Endpoint:
    url: str

    def is_ready(self) -> bool:
        return self._ask("/health") is not None

    def await_ready(self, host: Host, seconds: float) -> None:
        def restarts() -> int:
            return int(host.run(["systemctl", "show", "--value", "-pNRestarts", layout.UNIT]).stdout or 0)

        limit = restarts() + MOST_RESTARTS
        wait_for(lambda: self.is_ready() or restarts() >= limit, seconds, 0.5)
        if not self.is_ready():
            log = host.run(["journalctl", "--output=cat", "--lines=12", f"--unit={layout.UNIT}"]).stdout
            remedy = f"Read {LOG_HINT} here and on the workers. A slow load needs a longer llm_start_timeout."
            raise Problem(f"The model has not come up:\n{log.strip()}", remedy)

    def await_idle(self, seconds: float) -> None:
        def obstacle() -> str | None:
            # A server that has no slots to show is loading or down. One that is ready and silent is busy.
            slots = self._ask("/slots")
            is_busy = self.is_ready() if slots is None else any(slot["is_processing"] for slot in slots)
            return "It is still answering a request." if is_busy else None

        idle.wait(obstacle, service="The model", role="llm", timeout=seconds)

    def complete(self) -> Completion | None:
        request = {"prompt": PROMPT, "max_tokens": TOKENS, "temperature": 0, "ignore_eos": True}
        answer = self._ask("/v1/completions", request, seconds=600)
        if not answer:
            return None
        return Completion(answer["choices"][0]["text"], answer["timings"]["predicted_per_second"])

    def _ask(self, path: str, body: object = None, seconds: float = 10) -> Any:
        try:
            return http.ask(self.url + path, key=read_text(layout.API_KEY), body=body, timeout=seconds)
        except (OSError, ValueError):
            return None


def running(host: Host) -> Endpoint | None:
    """The endpoint of the leader that runs here, if one does."""
    node = layout.stored_node()
    return Endpoint(node.url) if isinstance(node, Leader) and Unit(host, layout.UNIT).is_active() else None
