"""Waiting for a model's head: until it has finished its requests, and until it answers."""

from __future__ import annotations

import contextlib
import re
import time
from collections.abc import Collection

from .._host import http, idle, network
from .._host.host import Host, wait_for
from .._host.problem import Problem
from .._host.systemd import Unit
from . import state
from .node import Head
from .place import Place
from .state import FAILED, LOADING, READY, UNLOADED, State

# Failures after which a model that does not load never will.
MOST_FAILURES = 3
COMPLAINT = re.compile(r"error|assert|abort|out of memory", re.IGNORECASE)


def state_of(host: Host, place: Place) -> State:
    node = place.stored_node()
    if not node or not Unit(host, place.unit).is_active():
        return State()
    if isinstance(node, Head) and not node.front:
        # Release 0.1.0's engine is asked itself. It closes a connection a few seconds after its last request.
        clients = [one for one in network.tcp_sockets(host, network.ESTABLISHED) if one.port in node.ports]
        is_ready = _answers(f"{node.url}/health", seconds=10)
        return State(READY if is_ready else LOADING, requests=len(clients), loads=int(is_ready))
    return state.read(place) or State(LOADING)


def await_idle(host: Host, slugs: Collection[str], seconds: float) -> None:
    """They take no new request meanwhile, nor for a few seconds after."""
    places = [Place(slug) for slug in slugs]

    def obstacle() -> str | None:
        for place in places:
            state.drain(place)
        busy = [place.name for place in places if state_of(host, place).requests]
        return f"{' and '.join(busy)} is still answering a request." if busy else None

    try:
        idle.wait(obstacle, service="A model", role="llm", timeout=seconds)
    except Problem:
        for place in places:
            state.stop_draining(place)
        raise


def await_ready(host: Host, slugs: Collection[str], seconds: float) -> dict[str, str]:
    """Returns the fault of each that does not come up. They load in turn, so each has its own time."""
    return {slug: fault for slug in slugs if (fault := _await_ready(host, Place(slug), seconds))}


def _await_ready(host: Host, place: Place, seconds: float) -> str | None:
    node, deadline = place.stored_node(), time.monotonic() + seconds
    assert isinstance(node, Head)
    # A unit that has only just started has counted none.
    limit = state_of(host, place).failures if state_of(host, place).loads else 0
    restarts = _restarts(host, place)
    while not ((now := state_of(host, place)).can_answer and now.loads):
        has_ended = now.failures >= limit + MOST_FAILURES or now.phase == FAILED
        if has_ended or _restarts(host, place) >= restarts + MOST_FAILURES or time.monotonic() > deadline:
            cause = f"The model {node.name} has not come up. It {now.sentence}\n{_log(host, place)}"
            remedy = f"Read {place.log_hint} on its hosts. A slow load needs a longer llm_start_timeout."
            return str(Problem(cause, remedy))
        if now.phase == UNLOADED and node.front:
            # Any request loads it.
            _answers(f"http://{node.front.address}:{node.front.port}/v1/models", seconds=1)
        wait_for(lambda: state.read(place) not in (None, now), 0.5, 0.05)
    return None


def _answers(url: str, *, seconds: float) -> bool:
    with contextlib.suppress(OSError):
        http.ask_text(url, timeout=seconds)
        return True
    return False


def _restarts(host: Host, place: Place) -> int:
    """Of the supervisor itself."""
    return int(host.run(["systemctl", "show", "--value", "-pNRestarts", place.unit]).stdout or 0)


def _log(host: Host, place: Place) -> str:
    """A traceback ends far from its cause, so the last complaints come before the last lines."""
    lines = host.run(
        ["journalctl", "--output=cat", "--lines=400", f"--unit={place.unit}"]
    ).stdout.splitlines()
    complaints = [line for line in lines if COMPLAINT.search(line) and not re.search(r"\]\s{2,}|^\s", line)]
    return "\n".join(line[:300] for line in dict.fromkeys([*complaints[-6:], *lines[-5:]]))
