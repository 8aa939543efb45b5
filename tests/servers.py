"""Small servers that a test runs for as long as it needs them."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


@contextlib.contextmanager
def serving(address, handler, port=0):
    with ThreadingHTTPServer((address, port), handler) as server:
        server.url = f"http://{address}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Recorder(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(f"{self.requestline}\n{self.headers}")
        self.send_error(502)

    do_CONNECT = do_DELETE = do_POST = do_PUT = do_GET  # noqa: N815


@contextlib.contextmanager
def recording_proxy(address, port=0):
    """It keeps each request's line and headers in `requests`, and forwards nothing."""
    with serving(address, _Recorder, port) as server:
        server.requests = []
        yield server


class _Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, headers = self.server.answers.pop(0) if self.server.answers else (204, {})
        self.server.requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
        if status < 300:
            self.server.events.append(body)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def webhook_receiver(address="127.0.0.1", port=0):
    """It gives the (status, headers) in `answers` first. `events` has the bodies that it has accepted."""
    with serving(address, _Receiver, port) as server:
        server.answers, server.requests, server.events = [], [], []
        yield server
