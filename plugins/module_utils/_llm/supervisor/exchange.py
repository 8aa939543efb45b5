"""One request and its reply, between the gateway and the engine. Each has a connection of its own."""

from __future__ import annotations

import contextlib
import re
import select
import socket
import threading
import urllib.parse
from collections.abc import Iterator
from http import HTTPStatus

BLOCK_BYTES = 1 << 16
RETRY_SECONDS = 10
# Above what any engine takes.
MOST_REQUEST_BYTES = 1 << 30
LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)
CHUNKED = re.compile(rb"\r\ntransfer-encoding: *chunked", re.IGNORECASE)
# No engine needs it. HAProxy would copy its whole buffer to drop a header, which takes 5 ms.
KEY = re.compile(rb"\r\n(authorization|x-api-key):[^\r]*", re.IGNORECASE)
LAST_CHUNK = b"\r\n0\r\n\r\n"
# llama.cpp fails all running requests once they fill the cache that they share.
SERVER_ERROR, CROWDED = b"HTTP/1.1 500 ", b"Context size has been exceeded"


class Turns:
    """Requests run together, or one alone."""

    def __init__(self) -> None:
        self._changed, self._entrance, self._inside = threading.Condition(), threading.Lock(), 0

    @contextlib.contextmanager
    def together(self) -> Iterator[None]:
        with self._entrance, self._changed:
            self._inside += 1
        try:
            yield
        finally:
            with self._changed:
                self._inside -= 1
                self._changed.notify_all()

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        with self._entrance:
            with self._changed:
                self._changed.wait_for(lambda: not self._inside)
            yield


def read_request(client: socket.socket) -> bytearray:
    """Raises OSError unless all of it comes."""
    request = bytearray()

    def read_more() -> None:
        if not (block := client.recv(BLOCK_BYTES)) or len(request) > MOST_REQUEST_BYTES:
            raise ConnectionAbortedError
        request.extend(block)

    while (end := request.find(b"\r\n\r\n")) < 0:
        read_more()
    length, is_chunked = LENGTH.search(bytes(request[:end])), CHUNKED.search(bytes(request[:end]))
    while (
        (not request.endswith(LAST_CHUNK))
        if is_chunked
        else (length and len(request) < end + 4 + int(length[1]))
    ):
        read_more()
    request[:end] = KEY.sub(b"", request[:end])
    return request


def forward(client: socket.socket, request: bytearray, url: str, turns: Turns) -> bool:
    """Returns whether the engine was there. A request that was crowded out runs again, alone."""
    parts = urllib.parse.urlsplit(url)
    for turn in (turns.together, turns.alone):
        with turn():
            try:
                engine = socket.create_connection((parts.hostname, parts.port or 0))
            except OSError:
                return False
            with engine:
                # An engine that refuses a request need not read all of it.
                with contextlib.suppress(OSError):
                    engine.sendall(request)
                if _pass_reply(engine, client, may_retry=turn == turns.together):
                    break
    return True


def reply(client: socket.socket, status: HTTPStatus, body: str) -> None:
    headers = f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\nConnection: close\r\n"
    if status != HTTPStatus.OK:
        headers += f"Retry-After: {RETRY_SECONDS}\r\n"
    client.sendall(f"HTTP/1.1 {status.value} {status.phrase}\r\n{headers}\r\n{body}".encode())


def _pass_reply(engine: socket.socket, client: socket.socket, *, may_retry: bool) -> bool:
    """Returns False if the request was crowded out, and the client has been told nothing."""
    # Not select, which fails above 1,024 descriptors.
    poll = select.poll()
    for connection in (engine, client):
        poll.register(connection, select.POLLIN)
    # A client says no more, so it has gone. Closing the engine's connection then ends the work.
    while client.fileno() not in dict(poll.poll()) and (block := engine.recv(BLOCK_BYTES)):
        if may_retry and block.startswith(SERVER_ERROR):
            while more := engine.recv(BLOCK_BYTES):
                block += more
            if CROWDED in block:
                return False
        may_retry = False
        client.sendall(block)
    return True
