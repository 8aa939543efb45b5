"""Asking one of our own services over HTTP."""

from __future__ import annotations

import json
import urllib.request
from typing import Any


def ask(url: str, *, key: str = "", body: object = None, timeout: float) -> Any:
    """The JSON answer to a GET, or with a `body` to a POST. Raises OSError or ValueError if there is none."""
    return json.loads(ask_text(url, key=key, body=body, timeout=timeout))


def ask_text(url: str, *, key: str = "", body: object = None, timeout: float) -> str:
    headers = {"Content-Type": "application/json"}
    if key:
        headers["Authorization"] = f"Bearer {key}"
    request = urllib.request.Request(url, None if body is None else json.dumps(body).encode(), headers)
    # A proxy from the environment would be handed the key.
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=timeout) as reply:
        return str(reply.read().decode(errors="replace"))
