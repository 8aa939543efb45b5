"""A stand-in for Hugging Face's hub, from which the real huggingface_hub can download.

It has commits and branches, lists files in pages, wants a token, and redirects large files to its storage.
It can drop long transfers, and share a slow uplink between its clients.
"""

import contextlib
import functools
import hashlib
import json
import re
import threading
import time
import urllib.parse
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

LARGE = (".gguf", ".safetensors", ".bin", ".pth", ".onnx")
PAGE, BLOCK_BYTES = 5, 1 << 16


@dataclass(frozen=True)
class File:
    path: Path
    size: int
    sha256: str
    git_sha1: str

    @property
    def is_large(self):
        return self.path.suffix in LARGE

    def entry(self, name):
        large = {"lfs": {"oid": self.sha256, "size": self.size, "pointerSize": 134}} if self.is_large else {}
        return {"type": "file", "oid": self.git_sha1, "size": self.size, "path": name, **large}


class Hub(ThreadingHTTPServer):
    """`folder` is the branch main of any repository that is not published. Without `token`, all are open."""

    request_queue_size = 128

    def __init__(self, address, folder=None, *, token=None, cut_after=None, bytes_per_second=None):
        super().__init__(address, _Handler)
        self.folder, self.token, self.cut_after = folder, token, cut_after
        self.bytes_per_second = bytes_per_second
        # The real one refuses a request for more than about 165 GB.
        self.largest_reply = None
        self.honours_ranges = True
        # A mirror sends large files itself, and names their checksums only in its listing.
        self.is_mirror = False
        self.url = self.storage_url = f"http://{address[0]}:{self.server_port}"
        # The path and the token of each.
        self.requests = []
        # The bytes of files that each address got.
        self.sent = {}
        self.commits, self.branches, self.storage = {}, {}, {}
        self._uplink, self._free_at = threading.Lock(), 0

    def start(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def publish(self, repository, folder, branch="main"):
        """Point a branch at a new commit, and return that. The folder must stay."""
        self.branches[repository, branch] = commit = self._commit(folder)
        return commit

    def resolve(self, repository, revision):
        if self.folder and revision == "main" and all(name != repository for name, _ in self.branches):
            return self._commit(self.folder)
        return revision if revision in self.commits else self.branches.get((repository, revision))

    def pass_on(self, client, size):
        with self._uplink:
            self.sent[client] = self.sent.get(client, 0) + size
            if not self.bytes_per_second:
                return
            due = self._free_at = max(self._free_at, time.monotonic() - 0.05) + size / self.bytes_per_second
        time.sleep(max(0, due - time.monotonic()))

    def handle_error(self, *_):
        """Clients hang up."""

    def _commit(self, folder):
        paths = sorted(path for path in Path(folder).rglob("*") if path.is_file())
        files = {str(path.relative_to(folder)): _file(path, path.stat().st_mtime_ns) for path in paths}
        commit = hashlib.sha1(
            repr([(name, file.sha256) for name, file in files.items()]).encode()
        ).hexdigest()
        self.commits[commit] = files
        self.storage.update({file.sha256: file for file in files.values()})
        return commit


@functools.cache
def _file(path, _stamp):
    content = path.read_bytes()
    git = hashlib.sha1(b"blob %d\0" % len(content))
    git.update(content)
    return File(path, len(content), hashlib.sha256(content).hexdigest(), git.hexdigest())


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, url = self.server, urllib.parse.urlsplit(self.path)
        hub.requests.append((self.path, self.headers["Authorization"]))
        if stored := hub.storage.get(url.path.removeprefix("/storage/")):
            # The real storage's ETag looks like a SHA-256, and is not the file's.
            return self._send_file(stored, {"ETag": f'"{stored.sha256[::-1]}"'})
        asked = re.fullmatch(r"/api/models/([^/]+/[^/]+)(?:/(revision|tree)/([^/]+))?()/?", url.path)
        asked = asked or re.fullmatch(r"/([^/]+/[^/]+)/(resolve)/([^/]+)/(.+)", url.path)
        if not asked:
            return self._reply(404)
        if hub.token and self.headers["Authorization"] != f"Bearer {hub.token}":
            return self._reply(401, {"X-Error-Code": "GatedRepo"})
        repository, kind, revision, name = (urllib.parse.unquote(part or "") for part in asked.groups())
        if not (commit := hub.resolve(repository, revision or "main")):
            return self._reply(404, {"X-Error-Code": "RevisionNotFound"})
        if kind == "resolve":
            return self._resolve(commit, name)
        if kind == "tree":
            return self._list(commit, url)
        siblings = [{"rfilename": name} for name in hub.commits[commit]]
        return self._json({"id": repository, "sha": commit, "siblings": siblings})

    def do_HEAD(self):
        self.do_GET()

    def _resolve(self, commit, name):
        hub, headers = self.server, {"X-Repo-Commit": commit}
        if not (file := hub.commits[commit].get(name)):
            return self._reply(404, {**headers, "X-Error-Code": "EntryNotFound"})
        if hub.is_mirror:
            return self._send_file(file, {})
        if not file.is_large:
            return self._send_file(file, {**headers, "ETag": f'"{file.git_sha1}"'})
        linked = {"X-Linked-ETag": f'"{file.sha256}"', "X-Linked-Size": file.size}
        return self._reply(302, {**headers, **linked, "Location": f"{hub.storage_url}/storage/{file.sha256}"})

    def _list(self, commit, url):
        files = self.server.commits[commit]
        folders = sorted({name.rpartition("/")[0] for name in files} - {""})
        entries = [{"type": "directory", "oid": commit, "size": 0, "path": name} for name in folders]
        entries += [file.entry(name) for name, file in files.items()]
        start, headers = int(dict(urllib.parse.parse_qsl(url.query)).get("cursor", 0)), {}
        if start + PAGE < len(entries):
            headers["Link"] = (
                f'<{self.server.url}{url.path}?recursive=true&cursor={start + PAGE}>; rel="next"'
            )
        self._json(entries[start : start + PAGE], headers)

    def _send_file(self, file, headers):
        hub, start, end, status = self.server, 0, file.size, 200
        if hub.honours_ranges and (span := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers["Range"] or "")):
            start, end, status = int(span[1]), min(int(span[2] or end) + 1, end), 206
            headers = {**headers, "Content-Range": f"bytes {start}-{end - 1}/{file.size}"}
            if start >= end:
                return self._reply(416)
        if hub.largest_reply and end - start > hub.largest_reply:
            return self._reply(400)
        self._reply(status, headers, end - start)
        left = 0 if self.command == "HEAD" else min(end - start, hub.cut_after or end)
        with file.path.open("rb") as content, contextlib.suppress(ConnectionError):
            content.seek(start)
            while block := content.read(min(left, BLOCK_BYTES)):
                hub.pass_on(self.client_address[0], len(block))
                self.wfile.write(block)
                left -= len(block)
        return None

    def _json(self, value, headers=None):
        body = json.dumps(value).encode()
        self._reply(200, {"Content-Type": "application/json", **(headers or {})}, len(body))
        self.wfile.write(body)

    def _reply(self, status, headers=None, length=0):
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": length}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass
