"""Admits the gateway's requests to the engine, and so knows how many run. Some wait for a load."""

from __future__ import annotations

import contextlib
import socket
import threading
import time
from dataclasses import replace
from http import HTTPStatus
from typing import Any

from .. import api, state
from ..node import Head
from ..place import Place
from ..state import LOADING, READY, UNLOADED, State
from . import exchange
from .channel import listen

HEALTH = b"GET /health "


class Relay:
    def __init__(self, place: Place, node: Head) -> None:
        self._place, self._node = place, node
        self._changed, self._turns = threading.Condition(), exchange.Turns()
        self.state = State()
        self._running, self._last_used = 0, time.monotonic()
        # Requests wait for the next load.
        self._is_closing = False

    def open(self, phase: str) -> None:
        front = self._node.front
        listener = front and listen(front.address, front.port)
        self.set_state(phase=phase)
        if listener:
            threading.Thread(target=self._accept, args=(listener,), daemon=True).start()

    def set_state(self, **changes: Any) -> None:
        with self._changed:
            if changes.get("phase") == READY:
                self._is_closing, self._last_used = False, time.monotonic()
            self.state = replace(self.state, **changes)
            state.write(self._place, self.state)
            self._changed.notify_all()

    @property
    def is_busy(self) -> bool:
        return self._running > 0

    def await_request(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.state.requests)

    def try_to_close(self, idle_seconds: float, *, is_wanted: bool) -> bool:
        """Whether the engine may stop now. If its memory is wanted, it gets no further request."""
        with self._changed:
            is_idle = not self.state.requests and time.monotonic() - self._last_used >= idle_seconds
            # The requests for which it was loaded come first, or two models could take turns for ever.
            if is_idle or (is_wanted and self._running == self.state.requests):
                self._is_closing = True
            return self._is_closing and not self._running

    def _accept(self, listener: socket.socket) -> None:
        while True:
            try:
                client, _ = listener.accept()
            except OSError:
                # Out of descriptors, for example.
                time.sleep(0.1)
            else:
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, contextlib.suppress(OSError):
            # A gateway that has died would hold its request for ever.
            client.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60)
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            request = exchange.read_request(client)
            if request.startswith(HEALTH) and self.state.can_answer:
                exchange.reply(client, HTTPStatus.OK, '{"status":"ok"}')
                return
            refusal = self.state.sentence if request.startswith(HEALTH) else self._pass_on(client, request)
            if refusal:
                body = api.error(503, "model_unavailable", f"The model {self._node.name} {refusal}")
                exchange.reply(client, HTTPStatus.SERVICE_UNAVAILABLE, body)

    def _pass_on(self, client: socket.socket, request: bytearray) -> str | None:
        """Returns why it did not."""
        with self._changed:
            # Counted first, so that whoever drains the model either sees this request or is seen by it.
            self.set_state(requests=self.state.requests + 1)
            refusal = self._await_turn()
            self._running += 1
        try:
            if refusal or exchange.forward(client, request, self._node.url, self._turns):
                return refusal
            return "has just ended."
        finally:
            with self._changed:
                self._running, self._last_used = self._running - 1, time.monotonic()
                self.set_state(requests=self.state.requests - 1, served=self.state.served + (not refusal))

    def _await_turn(self) -> str | None:
        if state.is_draining(self._place):
            return "is being changed."
        while self.state.phase != READY or self._is_closing:
            if not self._node.unloads or self.state.phase not in (UNLOADED, LOADING, READY):
                return self.state.sentence
            self._changed.wait()
        return None
