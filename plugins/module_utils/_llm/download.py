"""Files from a model hub. A download resumes, and gives up only when it makes no progress."""

from __future__ import annotations

import http.client
import re
import time
import urllib.error
import urllib.request
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._host import disk
from .._host.digests import file_sha256
from .._host.problem import Problem

BLOCK_BYTES, MOST_STALLS = 1 << 20, 4


class _NoteChecksum(urllib.request.HTTPRedirectHandler):
    """The hub names a file's SHA-256 as it redirects to the storage."""

    checksum = ""

    def redirect_request(self, *arguments: Any) -> urllib.request.Request | None:
        self.checksum = arguments[4].get("X-Linked-ETag", self.checksum)
        new = super().redirect_request(*arguments)
        # The token follows a redirect within the hub, as for a renamed repository, and no other.
        if new and (new.type, new.host) == (arguments[0].type, arguments[0].host):
            new.unredirected_hdrs.update(arguments[0].unredirected_hdrs)
        return new


@dataclass(frozen=True)
class Hub:
    token: str = field(default="", repr=False)
    stall_seconds: float = 60
    # A download that makes progress returns after this long, so that its caller can show how far it is.
    report_seconds: float = 30

    def head(self, url: str, length: int) -> tuple[bytes, int, str | None]:
        """A file's first bytes, its size, and its checksum if the hub gives one."""
        try:
            reply, checksum = self._open(url, f"0-{length - 1}")
            with reply:
                total = (reply.headers["Content-Range"] or "").partition("/")[2]
                size = total or reply.headers["Content-Length"]
                return reply.read(length), int(size), checksum
        except (OSError, http.client.HTTPException, TypeError) as error:
            raise _unreachable(url, error) from None

    def fetch(self, url: str, file: Path, *, size: int, checksum: str | None) -> str | None:
        """Returns the file's SHA-256, or None if it has to be called again."""
        part, stalls = partial(file), 0
        deadline = time.monotonic() + self.report_seconds
        if not checksum and part.exists() and part.stat().st_mtime < _boot_time():
            # A power cut may have left holes in it, and nothing would show them.
            part.unlink()
        part.touch()
        while (had := part.stat().st_size) < size:
            error: object = "the reply ended early"
            try:
                if not self._continue(url, part, had, deadline) and part.stat().st_size < size:
                    return None
            except (OSError, http.client.HTTPException) as raised:
                error = raised
            stalls = 0 if part.stat().st_size > had else stalls + 1
            if stalls == MOST_STALLS:
                raise _unreachable(url, error)
            time.sleep(stalls * self.stall_seconds / 30)
        found = file_sha256(part)
        if had != size or (checksum and checksum != found):
            part.unlink()
            raise Problem(
                f"{url} arrived damaged, or has changed.", "Run this again with -e llm_remeasure=true."
            )
        disk.flush(part)
        part.rename(file)
        return found

    def _continue(self, url: str, part: Path, had: int, deadline: float) -> bool:
        """Returns whether it read the reply to its end."""
        reply, _ = self._open(url, f"{had}-")
        # A server that ignores the range starts again, and so must not be interrupted.
        resumes = reply.status == http.HTTPStatus.PARTIAL_CONTENT
        with reply, part.open("ab" if resumes else "wb") as file:
            while block := reply.read1(BLOCK_BYTES):
                file.write(block)
                if resumes and time.monotonic() >= deadline:
                    return False
        return True

    def _open(self, url: str, span: str) -> tuple[Any, str | None]:
        request, redirects = urllib.request.Request(url, headers={"Range": f"bytes={span}"}), _NoteChecksum()
        handlers: list[urllib.request.BaseHandler] = [redirects]
        if self.token:
            request.add_unredirected_header("Authorization", f"Bearer {self.token}")
            if request.type == "http":
                # Without TLS, a proxy from the environment would read the token.
                handlers.append(urllib.request.ProxyHandler({}))
        reply = urllib.request.build_opener(*handlers).open(request, timeout=self.stall_seconds)
        found = re.search(r"\b[0-9a-f]{64}\b", redirects.checksum or reply.headers.get("X-Linked-ETag", ""))
        return reply, found[0] if found else None


def partial(file: Path) -> Path:
    return file.with_name(f"{file.name}.part")


def _boot_time() -> float:
    return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)


def _unreachable(url: str, error: object) -> Problem:
    if isinstance(error, urllib.error.HTTPError) and error.code in (401, 403, 404):
        remedy = "Check the repository and file in llm_model. A gated or private one needs llm_hub_token."
    else:
        remedy = "Check the leader's network, and run this again: what has arrived is kept."
    return Problem(f"Could not download {url}: {error}.", remedy)
