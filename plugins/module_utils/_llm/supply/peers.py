"""How agents pass files to one another: both ends of one small HTTP protocol.

`GET /NAME?START-END` answers with as much of that range as has arrived, which may be nothing, and with 410 if
the rest never will. With `&checked` it sends only a file that is whole and checked. `GET /` says that the
client still has work. Only the job's clients get an answer, and only with the job's key.
"""

from __future__ import annotations

import contextlib
import hmac
import http.client
import re
import socket
import socketserver
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

from ..._host.problem import Problem
from .hub import ERRORS, blocks
from .job import Item, Job, Link
from .partial import BLOCK_BYTES, Partial

# How long a reply waits for the rest of its piece.
HOLD_SECONDS = 0.5
CHECKSUM_HEADER = "X-Checksum-Sha256"
# From linux/in.h. It lets a server start on the address of a cable that is out.
IP_FREEBIND = 15


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 256

    def __init__(self, address: str, job: Job, arriving: Mapping[str, Partial]) -> None:
        self.job, self.arriving, self.clients = job, arriving, job.clients[address]
        self.held = {item.name: item for item in job.held}
        self.last_asked = time.monotonic()
        super().__init__((address, job.port), _Handler)

    def server_bind(self) -> None:
        self.socket.setsockopt(socket.IPPROTO_IP, IP_FREEBIND, 1)
        super().server_bind()

    def verify_request(self, _request: Any, client_address: Any) -> bool:
        return client_address[0] in self.clients

    def handle_error(self, *_: Any) -> None:
        """A client that loses a reply asks again."""


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 60

    def do_GET(self) -> None:
        server, shown = self.server, self.headers["Authorization"] or ""
        if not hmac.compare_digest(shown.encode(), f"Bearer {server.job.key}".encode()):
            return self._answer(HTTPStatus.FORBIDDEN)
        server.last_asked = time.monotonic()
        if not (asked := re.fullmatch(r"/([^?]+)\?(\d+)-(\d+)(&checked)?", self.path)):
            return self._answer(HTTPStatus.OK)
        name, start, end = asked[1], int(asked[2]), int(asked[3])
        if item := server.held.get(name):
            return self._send(Path(item.path), start, end - start, item.sha256)
        if not (partial := server.arriving.get(name)) or partial.has_failed:
            return self._answer(HTTPStatus.GONE)
        file, count = partial.await_bytes(start, HOLD_SECONDS, checked=bool(asked[4]))
        if not count:
            return self._answer(HTTPStatus.OK)
        return self._send(file, start, min(count, end - start), partial.sha256)

    def _send(self, file: Path, start: int, count: int, sha256: str | None) -> None:
        with file.open("rb") as content:
            self._answer(HTTPStatus.OK, count, sha256)
            self.connection.sendfile(content, start, count)

    def _answer(self, status: HTTPStatus, length: int = 0, sha256: str | None = None) -> None:
        self.send_response_only(status)
        self.send_header("Content-Length", str(length))
        if sha256:
            self.send_header(CHECKSUM_HEADER, sha256)
        self.end_headers()

    def log_message(self, *_: Any) -> None:
        pass


@dataclass
class Neighbour:
    """Another host's agent, as a source."""

    link: Link
    job: Job
    # When it last answered a greeting. At first it may not have started yet.
    _heard: float = field(default_factory=time.monotonic)
    _checksums: dict[str, str] = field(default_factory=dict)
    is_relay = True

    @property
    def name(self) -> str:
        return self.link.host

    def greet(self) -> None:
        """Keeps it from ending, and shows whether it is still there."""
        with contextlib.suppress(*ERRORS), self._ask("/") as reply:
            if reply.status == HTTPStatus.OK:
                self._heard = time.monotonic()

    def read(self, item: Item, start: int, end: int, checked: bool = False) -> Iterator[tuple[int, bytes]]:
        if self._is_silent():
            raise self._unreachable(item, "it does not answer")
        with self._ask(f"/{item.name}?{start}-{end}{'&checked' if checked else ''}") as reply:
            if reply.status == HTTPStatus.GONE:
                raise Problem(f"{self.name} could not pass on {item.source}.", "Mend what that host reports.")
            if reply.status != HTTPStatus.OK:
                raise ConnectionError(f"HTTP status {reply.status}")
            if sha256 := reply.headers[CHECKSUM_HEADER]:
                self._checksums[item.name] = sha256
            yield from blocks(reply, start, min(end, start + (reply.length or 0)), BLOCK_BYTES)

    def pause(self, item: Item, error: Exception, _stalls: int, stalled_seconds: float) -> float:
        if stalled_seconds > self.job.timeout or self._is_silent():
            raise self._unreachable(item, error)
        return min(0.25, self.job.timeout / 10)

    def checksum(self, item: Item) -> str | None:
        return self._checksums.get(item.name)

    def damage(self, item: Item) -> Problem:
        return Problem(
            f"{item.source} arrived damaged from {self.name}, twice.",
            "Run verify.yml, which checks that host's copy, and then site.yml.",
        )

    def _is_silent(self) -> bool:
        return time.monotonic() - self._heard > self.job.timeout

    def _unreachable(self, item: Item, error: object) -> Problem:
        link = self.link
        return Problem(
            f"Could not get {item.source} from {link.host} at {link.address}:{link.port}: {error}.",
            f"What has arrived is kept for the next run. {link.remedy}",
        )

    @contextlib.contextmanager
    def _ask(self, path: str) -> Iterator[http.client.HTTPResponse]:
        link, seconds = self.link, max(self.job.timeout / 3, 2 * HOLD_SECONDS)
        connection = http.client.HTTPConnection(link.address, link.port, seconds, (link.own_address, 0))
        with contextlib.closing(connection):
            connection.request("GET", path, headers={"Authorization": f"Bearer {self.job.key}"})
            with connection.getresponse() as reply:
                yield reply
