"""What a supervisor says of itself, and how it is asked to take no new requests. Both end with its unit."""

from __future__ import annotations

import json
import time
from dataclasses import asdict, dataclass

from .._host.host import read_text
from .._host.messages import Message
from .place import Place

STOPPED, UNLOADED, WAITING, LOADING, READY = "stopped", "unloaded", "waiting", "loading", "ready"
RESTARTING, FAILED = "restarting", "failed"
# A playbook that is killed leaves no model draining.
DRAIN_SECONDS = 15


@dataclass(frozen=True)
class State(Message):
    phase: str = STOPPED
    # What it waits for, or how it failed.
    reason: str = ""
    # Those that run, and those that wait for a load.
    requests: int = 0
    # Since the unit started.
    loads: int = 0
    failures: int = 0
    # Requests that reached the engine and have ended.
    served: int = 0
    # Over the last seconds. None until it has been measured, or if the engine has no counter.
    requests_per_second: float | None = None
    tokens_per_second: float | None = None

    @property
    def can_answer(self) -> bool:
        return self.phase in (READY, UNLOADED)

    @property
    def holds_memory(self) -> bool:
        return self.phase in (LOADING, READY)

    @property
    def sentence(self) -> str:
        """What follows the model's name."""
        verb = "has" if self.phase == FAILED else "is"
        return f"{verb} {self.phase}. {self.reason}".strip()


def read(place: Place) -> State | None:
    text = read_text(place.runtime / "state.json")
    return State(**json.loads(text)) if text else None


def write(place: Place, state: State) -> None:
    scratch = place.runtime / "state.new"
    scratch.write_text(json.dumps(asdict(state)))
    scratch.replace(place.runtime / "state.json")


def drain(place: Place) -> None:
    """For the next few seconds."""
    if place.runtime.is_dir():
        (place.runtime / "drain").touch()


def stop_draining(place: Place) -> None:
    (place.runtime / "drain").unlink(missing_ok=True)


def is_draining(place: Place) -> bool:
    try:
        return abs(time.time() - (place.runtime / "drain").stat().st_mtime) < DRAIN_SECONDS
    except FileNotFoundError:
        return False
