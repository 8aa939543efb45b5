"""A stand-in for a model hub: it wants a token, redirects to its storage, and drops long transfers."""

import hashlib
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Hub(ThreadingHTTPServer):
    def __init__(self, address, folder, *, token, cut_after):
        super().__init__(address, _Handler)
        self.folder, self.token, self.cut_after = folder, token, cut_after
        self.url = self.storage_url = f"http://{address[0]}:{self.server_port}"
        # The path and the token of each.
        self.requests = []


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, name = self.server, self.path.rpartition("/")[2]
        hub.requests.append((self.path, self.headers["Authorization"]))
        if not (hub.folder / name).is_file():
            return self.send_error(404)
        content = (hub.folder / name).read_bytes()
        if "/resolve/" not in self.path:
            return self._send_range(content)
        if self.headers["Authorization"] != f"Bearer {hub.token}":
            return self.send_error(401)
        self.send_response(302)
        self.send_header("X-Linked-ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("Location", f"{hub.storage_url}/storage/{name}")
        return self.end_headers()

    def _send_range(self, content):
        first, last = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers["Range"]).groups()
        part = content[int(first) : int(last) + 1 if last else None]
        self.send_response(206)
        self.send_header("Content-Range", f"bytes {first}-{int(first) + len(part) - 1}/{len(content)}")
        self.send_header("Content-Length", str(len(part)))
        self.end_headers()
        self.wfile.write(part[: self.server.cut_after])

    def log_message(self, *_):
        pass
