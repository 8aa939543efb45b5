"""The leader's HTTP API, as a client on the leader sees it."""

from __future__ import annotations

import json
import urllib.request
from dataclasses import dataclass
from typing import Any

from .._host.host import Host, read_text, wait_for
from .._host.problem import Problem
from .._host.systemd import Unit
from . import layout

LOG_HINT = f"journalctl -u {layout.UNIT}"
PROMPT, TOKENS = "The three primary colours are", 32
# Restarts after which a model that does not load never will.
HOPELESS = 3


@dataclass(frozen=True)
class Endpoint:
    url: str

    def is_ready(self) -> bool:
        return self._ask("/health") is not None

    def await_ready(self, host: Host, seconds: float) -> None:
        def restarts() -> int:
            return int(host.run(["systemctl", "show", "--value", "-pNRestarts", layout.UNIT]).stdout or 0)

        limit = restarts() + HOPELESS
        wait_for(lambda: self.is_ready() or restarts() >= limit, seconds, 0.5)
        if not self.is_ready():
            log = host.run(["journalctl", "--output=cat", "--lines=12", f"--unit={layout.UNIT}"]).stdout
            remedy = f"Read {LOG_HINT} here and on the workers. A slow load needs a longer llm_start_timeout."
            raise Problem(f"The model has not come up:\n{log.strip()}", remedy)

    def require_idle(self, seconds: float) -> None:
        def idle() -> bool:
            # A server that has no slots to show is loading or down. One that is ready and silent is busy.
            slots = self._ask("/slots")
            return not self.is_ready() if slots is None else not any(slot["is_processing"] for slot in slots)

        if not wait_for(idle, seconds, 0.5):
            raise Problem(
                f"The model has to stop, and is still answering a request after {seconds} s.",
                "Run this again when it is idle, or go ahead with -e llm_interrupt_work=true.",
            )

    def complete(self) -> dict[str, Any] | None:
        request = {"prompt": PROMPT, "max_tokens": TOKENS, "temperature": 0, "ignore_eos": True}
        answer = self._ask("/v1/completions", request, seconds=600)
        if not answer:
            return None
        return {
            "text": answer["choices"][0]["text"],
            "tokens_per_second": answer["timings"]["predicted_per_second"],
        }

    def _ask(self, path: str, body: dict[str, Any] | None = None, seconds: float = 10) -> Any:
        headers = {"Authorization": f"Bearer {read_text(layout.API_KEY)}", "Content-Type": "application/json"}
        request = urllib.request.Request(
            self.url + path, json.dumps(body).encode() if body else None, headers
        )
        try:
            # A proxy from the environment would be handed the key.
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request, timeout=seconds
            ) as reply:
                return json.load(reply)
        except (OSError, ValueError):
            return None


def of_host(host: Host) -> Endpoint | None:
    """The endpoint of the leader that runs here, if one does."""
    node = layout.load(layout.NODE)
    return Endpoint(node["url"]) if node.get("is_leader") and Unit(host, layout.UNIT).state().active else None
