"""Posting an event to a user's webhook. The URL is a secret, so no error here has any part of it.

One request suits ntfy, Slack, Discord and a user's own receiver: each reads only its own fields.
"""

from __future__ import annotations

import base64
import http.client
import json
import re
import socket
import ssl
import urllib.error
import urllib.parse
import urllib.request
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any

from .problem import Problem
from .threads import answers_within

LONGEST_URL = 2048
# Discord takes 2,000 characters, and ntfy 4,096 bytes.
LONGEST_MESSAGE = 900
TIMEOUT_SECONDS = 10
LONGEST_RETRY_SECONDS = 3600
HEADERS = {
    "Content-Type": "application/json",
    # Discord asks for this form, and may block Python's own.
    "User-Agent": "DiscordBot (meshfleet.compute, 1)",
    # ntfy would otherwise show the whole body.
    "X-Template": "yes",
    "X-Message": "{{.message}}",
}
# Discord then shows no preview of a link.
SUPPRESS_EMBEDS = 4
GROUP_MENTION = re.compile(r"@(?=everyone|here|channel|all)", re.IGNORECASE)
DISCORD_MARKUP = re.compile(r"[\\*_~`|<>\[\]]")


@dataclass(frozen=True)
class Event:
    # Such as job_finished or host_down.
    kind: str
    # The same at each try, so that a receiver can tell a repeat.
    id: str
    # For people. Users' text in it stays text.
    message: str
    # When it happened, in seconds since the epoch.
    time: float
    # For programs: a few values that JSON can hold.
    details: dict[str, Any] = field(default_factory=dict)


class Undelivered(Exception):
    """Its text says why, and may be logged."""

    def __init__(self, reason: str, *, is_final: bool = False, retry_after: float = 0) -> None:
        super().__init__(reason)
        # The receiver has refused the request itself, so that trying again is no use.
        self.is_final = is_final
        # The seconds for which the receiver has asked us to wait.
        self.retry_after = retry_after


def check(url: object, where: str) -> str:
    """The URL without the spaces around it, or a Problem that names the setting `where`."""
    text = url.strip() if isinstance(url, str) else None
    if fault := "is not text" if text is None else _fault(text):
        raise Problem(
            f"{where} {fault}. It is a secret, so it is not shown.",
            "Give the webhook's whole URL, such as https://ntfy.sh/YOUR-TOPIC.",
        )
    return str(text)


def post(url: str, event: Event, *, timeout: float = TIMEOUT_SECONDS) -> None:
    """Try once, for at most `timeout` seconds in all. Raises Undelivered."""
    # A socket's timeout covers neither the name's look-up nor an answer that trickles in.
    answers = answers_within(timeout, lambda target: _send(target, event, timeout), [url])
    failure = answers.get(url, Undelivered(f"The receiver gave no answer within {timeout:g} s."))
    if failure:
        raise failure


def body(event: Event) -> dict[str, Any]:
    message = event.message.encode(errors="replace").decode()
    if len(message) > LONGEST_MESSAGE:
        message = message[: LONGEST_MESSAGE - 1] + "\N{HORIZONTAL ELLIPSIS}"
    # Other chat servers take Slack's format too, and some read a bare @channel.
    chat = GROUP_MENTION.sub("@\N{ZERO WIDTH SPACE}", message)
    return {
        "version": 1,
        "event": event.kind,
        "event_id": event.id,
        "time": datetime.fromtimestamp(event.time, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "message": message,
        "details": event.details,
        # Slack's.
        "text": chat.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"),
        "mrkdwn": False,
        # Discord's.
        "content": DISCORD_MARKUP.sub(r"\\\g<0>", chat),
        "allowed_mentions": {"parse": []},
        "flags": SUPPRESS_EMBEDS,
    }


def _fault(url: str) -> str | None:
    if len(url) > LONGEST_URL:
        return f"has more than {LONGEST_URL} characters"
    if not url.lower().startswith(("https://", "http://")):
        return "does not begin with https:// or http://"
    if not re.fullmatch(r"[!-~]+", url):
        return "has a space, or another character that a URL must write with %"
    try:
        parts = urllib.parse.urlsplit(url)
        if not (parts.hostname or "").encode("idna") or parts.port == 0:
            return "has no valid host or port"
    except ValueError:
        return "has no valid host or port"
    return None


def _opener() -> urllib.request.OpenerDirector:
    """It follows no redirect, which would hand the event and the password to another server."""
    web, opener = urllib.request, urllib.request.OpenerDirector()
    connecting = (web.ProxyHandler(), web.HTTPHandler(), web.HTTPSHandler(), web.UnknownHandler())
    for handler in (*connecting, web.HTTPErrorProcessor(), web.HTTPDefaultErrorHandler()):
        opener.add_handler(handler)
    return opener


def _send(url: str, event: Event, timeout: float) -> Undelivered | None:
    try:
        _opener().open(_request(url, event), timeout=timeout).close()
    except urllib.error.HTTPError as answer:
        with answer:
            return _refusal(answer.code, answer.headers.get("Retry-After", ""))
    except (OSError, ValueError, http.client.HTTPException) as error:
        return Undelivered(f"The receiver could not be reached: {_reason(error)}.")
    return None


def _request(url: str, event: Event) -> urllib.request.Request:
    parts, headers = urllib.parse.urlsplit(url), dict(HEADERS)
    if parts.username is not None:
        login = urllib.parse.unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
        headers["Authorization"] = f"Basic {base64.b64encode(login).decode()}"
    address = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    return urllib.request.Request(address, json.dumps(body(event)).encode(), headers)


def _refusal(status: int, retry_after: str) -> Undelivered:
    """Without the answer's own words, which may repeat the URL."""
    if status in (408, 425, 429) or status >= 500:
        seconds = float(retry_after) if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", retry_after) else 0
        reason = f"The receiver is busy or failing: HTTP {status}."
        return Undelivered(reason, retry_after=min(seconds, LONGEST_RETRY_SECONDS))
    if status < 400:
        return Undelivered(f"The receiver redirects (HTTP {status}). Give its final URL.", is_final=True)
    return Undelivered(f"The receiver refused the event: HTTP {status}. Check the URL.", is_final=True)


def _reason(error: BaseException) -> str:
    """An error's own text may have the host's name or the path."""
    if isinstance(error, urllib.error.URLError) and isinstance(error.reason, BaseException):
        error = error.reason
    if isinstance(error, ssl.SSLCertVerificationError):
        return "its certificate is not trusted"
    if isinstance(error, ssl.SSLError):
        return "the TLS handshake failed"
    if isinstance(error, socket.timeout):
        return "it timed out"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return "it gave no valid answer"
