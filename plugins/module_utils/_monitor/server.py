"""The service's one port. The firewall admits the members and the tailnet, and this gives each its part."""

from __future__ import annotations

import socketserver
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

from .._host.network import LOOPBACK
from . import exporter, metrics, peers
from .exporter import Exporter
from .node import Node
from .watcher import Watcher

JSON = "application/json"


class Server(socketserver.ThreadingTCPServer):
    """Not HTTPServer, which waits for a look-up of the host's name."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = 256

    def __init__(self, node: Node, watcher: Watcher | None, offered: Exporter | None) -> None:
        # The tailnet's address may come only later.
        super().__init__((LOOPBACK if node.is_on_loopback else "0.0.0.0", node.own.port), Handler)
        self.node, self.watcher, self.exporter = node, watcher, offered
        self.peer_at = {node.address_of(peer): name for name, peer in node.peers.items()}


class Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 10

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        watcher, client = self.server.watcher, self.client_address[0]
        is_for_tailnet = self.connection.getsockname()[0] in (LOOPBACK, self.server.node.own.tailnet)
        offered = self.server.exporter if is_for_tailnet else None
        if watcher and path == peers.STATE_PATH and (client == LOOPBACK or client in self.server.peer_at):
            self._reply(watcher.report().as_json(), JSON)
        elif offered and path == exporter.OWN_PATH:
            self._reply(offered.own(), metrics.CONTENT_TYPE)
        elif offered and path in (exporter.RAY_PATH, exporter.ENGINE_PATH):
            self._reply(offered.borrowed(path, query), metrics.CONTENT_TYPE)
        elif offered and path == exporter.TARGETS_PATH:
            self._reply(offered.targets(), JSON)
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        peer = self.server.peer_at.get(self.client_address[0])
        if self.server.watcher and peer and self.path == peers.LEAVE_PATH:
            self.server.watcher.excuse(peer)
            self._reply("{}", JSON)
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def log_message(self, *_: Any) -> None:
        pass

    def _reply(self, text: str | None, content_type: str) -> None:
        if text is None:
            self.send_error(HTTPStatus.SERVICE_UNAVAILABLE)
            return
        body = text.encode()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
