"""The connection between a head's supervisor and a worker's.

Engines do not notice a lost rank, or notice it only by hanging. So the supervisors keep a connection of their
own, with keepalive, and a worker's engine runs only for as long as that lasts. A message is a line of JSON.
"""

from __future__ import annotations

import json
import select
import socket
import time
from typing import Any

# The head says each of these in turn, and the worker repeats it once it has done so.
HELLO, RESERVE, START, LOADED, STOP = "hello", "reserve", "start", "loaded", "stop"
# The worker says these by itself: its engine has ended, or another model waits for its memory.
ENDED, WANTED = "ended", "wanted"
# A silent peer is given up after a minute.
KEEPALIVE = {"TCP_KEEPIDLE": 20, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 4, "TCP_USER_TIMEOUT": 60_000}
TICK_SECONDS = 0.1


class Lost(Exception):
    """The other host is asleep or rebooting, or its unit has stopped."""


class Channel:
    def __init__(self, connection: socket.socket, peer: str) -> None:
        connection.settimeout(None)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option, value in KEEPALIVE.items():
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)
        self.peer, self._connection, self._unread = peer, connection, b""

    def send(self, word: str, value: object = None) -> None:
        try:
            self._connection.sendall(json.dumps([word, value]).encode() + b"\n")
        except OSError:
            raise Lost(self.peer) from None

    def receive(self, seconds: float = 0) -> tuple[str | None, Any]:
        """The word is None if no message has come in time."""
        deadline = time.monotonic() + seconds
        try:
            while b"\n" not in self._unread:
                if not select.select([self._connection], [], [], max(0, deadline - time.monotonic()))[0]:
                    return None, None
                if not (received := self._connection.recv(1 << 16)):
                    raise Lost(self.peer)
                self._unread += received
            line, _, self._unread = self._unread.partition(b"\n")
            word, value = json.loads(line)
        except (OSError, ValueError, TypeError):
            raise Lost(self.peer) from None
        return word, value

    def close(self) -> None:
        self._connection.close()


def listen(address: str, port: int) -> socket.socket:
    """At boot, the address may come later than we do."""
    announced = False
    while True:
        try:
            return socket.create_server((address, port), backlog=1024)
        except OSError as error:
            if not announced:
                print(f"Waiting to listen on {address} ({error})", flush=True)
            announced = True
        time.sleep(1)
