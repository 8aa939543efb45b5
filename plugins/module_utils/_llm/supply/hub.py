"""A client of Hugging Face's hub, or of a mirror."""

from __future__ import annotations

import http.client
import json
import re
import threading
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..._host.problem import Problem
from .job import Item

BLOCK_BYTES, MOST_STALLS, MOST_PAGES = 1 << 18, 4, 100
# The hub counts requests over five minutes.
LONGEST_PAUSE_SECONDS = 300
ERRORS = (OSError, http.client.HTTPException)
SHA256, SHA1 = r"[0-9a-f]{64}", r"[0-9a-f]{40}"


class Address(NamedTuple):
    """Of a repository's revision, or of a file in it."""

    # The hub's URL and the repository's name.
    repository_url: str
    # These two are quoted.
    revision: str
    file: str

    @classmethod
    def of(cls, url: str) -> Address | None:
        found = re.fullmatch(r"(\w+://[^/]+/.+?)/resolve/([^/]+)/?(.*)", url)
        return cls(*found.groups()) if found else None

    @property
    def url(self) -> str:
        return f"{self.repository_url}/resolve/{self.revision}/{self.file}".rstrip("/")

    @property
    def repository(self) -> str:
        """OWNER/NAME. A mirror's URL may have a path before it, and the oldest names have no owner."""
        return "/".join(urllib.parse.urlsplit(self.repository_url).path.strip("/").split("/")[-2:])

    @property
    def api_url(self) -> str:
        return f"{self.repository_url.removesuffix(self.repository)}api/models/{self.repository}"


class Head(NamedTuple):
    content: bytes
    size: int
    sha256: str | None
    commit: str | None


class _Redirects(urllib.request.HTTPRedirectHandler):
    """The hub names a file's SHA-256 and commit as it redirects to the storage."""

    def __init__(self) -> None:
        self.headers: list[Any] = []

    def redirect_request(self, *arguments: Any) -> urllib.request.Request | None:
        self.headers.append(arguments[4])
        new = super().redirect_request(*arguments)
        # The token follows a redirect within the hub, as for a renamed repository, and no other.
        if new and (new.type, new.host) == (arguments[0].type, arguments[0].host):
            new.unredirected_hdrs.update(arguments[0].unredirected_hdrs)
        return new


@dataclass(frozen=True)
class Hub:
    token: str = field(default="", repr=False)
    stall_seconds: float = 60
    _whole_file: Any = field(default_factory=threading.Lock, repr=False)
    name = "the hub"
    is_relay = False

    def head(self, url: str, length: int) -> Head:
        try:
            reply, headers = self._open(url, f"0-{length - 1}")
            with reply:
                total = (reply.headers["Content-Range"] or "").partition("/")[2]
                content, size = reply.read(length), int(total or reply.headers["Content-Length"])
        except (*ERRORS, TypeError, ValueError) as error:
            raise _unreachable(url, error) from None
        sha256 = _find(SHA256, headers, "X-Linked-ETag")
        return Head(content, size, sha256, _find(SHA1, headers, "X-Repo-Commit"))

    def listing(self, address: Address) -> tuple[str, list[dict[str, Any]]]:
        """The revision's commit, and the hub's entry for each of its files."""
        url = f"{address.api_url}/revision/{address.revision}"
        try:
            commit, entries = self._json(url)[0]["sha"], []
            if not re.fullmatch(SHA1, commit):
                raise ValueError(f"{commit!r} is no commit")
            url = f"{address.api_url}/tree/{commit}?recursive=true"
            for _ in range(MOST_PAGES):
                page, following = self._json(url)
                entries += [entry for entry in page if entry["type"] == "file"]
                if not following:
                    return commit, entries
                # A mirror may pass on the hub's own link, and the token is for the mirror.
                url = f"{url.partition('?')[0]}?{urllib.parse.urlsplit(following).query}"
        except (*ERRORS, KeyError, TypeError, ValueError) as error:
            raise _unreachable(url, error) from None
        raise Problem(f"{address.repository} has too many files.", "Name a repository that holds one model.")

    def read(self, item: Item, start: int, end: int, _checked: bool = False) -> Iterator[tuple[int, bytes]]:
        """Blocks with their offsets. The hub refuses an open range of a very large file."""
        reply, _ = self._open(item.source, f"{start}-{end - 1}")
        with reply:
            if reply.status == http.HTTPStatus.PARTIAL_CONTENT:
                if reply.headers["Content-Range"] != f"bytes {start}-{end - 1}/{item.size}":
                    raise changed(item)
                yield from blocks(reply, start, end)
            elif self._whole_file.acquire(blocking=False):
                # A server that ignores ranges sends the whole file, which one stream takes for all.
                try:
                    yield from blocks(reply, 0, item.size)
                finally:
                    self._whole_file.release()
            else:
                reply.close()
                with self._whole_file:
                    return

    def pause(self, item: Item, error: Exception, stalls: int, _stalled_seconds: float) -> float:
        """Seconds until the next try, after one that brought nothing."""
        if stalls >= MOST_STALLS or _is_refusal(error):
            raise _unreachable(item.source, error)
        if isinstance(error, urllib.error.HTTPError) and error.code == http.HTTPStatus.TOO_MANY_REQUESTS:
            told = re.search(
                r"(?:^|\bt=)(\d+)", error.headers["Retry-After"] or error.headers["RateLimit"] or ""
            )
            return min(int(told[1]) if told else self.stall_seconds, LONGEST_PAUSE_SECONDS)
        return stalls * self.stall_seconds / 30

    def checksum(self, _item: Item) -> str | None:
        return None

    def damage(self, item: Item) -> Problem:
        return changed(item)

    def _json(self, url: str) -> tuple[Any, str | None]:
        """A reply, and the link to its next page."""
        reply, _ = self._open(url)
        with reply:
            following = re.search(r'<([^>]*)>;\s*rel="next"', reply.headers["Link"] or "")
            return json.load(reply), following[1] if following else None

    def _open(self, url: str, span: str | None = None) -> tuple[Any, list[Any]]:
        """The reply, and the headers of each redirect and of itself."""
        request = urllib.request.Request(url, headers={"Range": f"bytes={span}"} if span else {})
        redirects = _Redirects()
        handlers: list[urllib.request.BaseHandler] = [redirects]
        if self.token:
            request.add_unredirected_header("Authorization", f"Bearer {self.token}")
            if request.type == "http":
                # Without TLS, a proxy from the environment would read the token.
                handlers.append(urllib.request.ProxyHandler({}))
        reply = urllib.request.build_opener(*handlers).open(request, timeout=self.stall_seconds)
        return reply, [*redirects.headers, reply.headers]


def changed(item: Item) -> Problem:
    return Problem(
        f"{item.source} arrived damaged, or has changed.", "Run this again with -e llm_update=true."
    )


def blocks(reply: Any, start: int, end: int, size: int = BLOCK_BYTES) -> Iterator[tuple[int, bytes]]:
    while start < end:
        if not (block := reply.read(min(size, end - start))):
            raise ConnectionError("the reply ended early")
        yield start, block
        start += len(block)


def _find(pattern: str, headers: list[Any], name: str) -> str | None:
    found = re.search(rf"\b{pattern}\b", " ".join(one[name] or "" for one in headers))
    return found[0] if found else None


def _is_refusal(error: object) -> bool:
    return isinstance(error, urllib.error.HTTPError) and error.code in (401, 403, 404)


def _unreachable(url: str, error: object) -> Problem:
    if _is_refusal(error):
        remedy = (
            "Check the model's repository, revision and file. A gated or private one needs llm_hub_token."
        )
    else:
        remedy = "Check the host's network and llm_hub_url, and run this again: what has arrived is kept."
    return Problem(f"Could not download {url}: {error}.", remedy)
