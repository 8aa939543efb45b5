"""Small servers that a test runs for as long as it needs them."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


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
