"""Asking one of our own services over HTTP."""

from __future__ import annotations

import json
import urllib.request
from typing import Any


def ask(url: str, *, key: str, body: object = None, timeout: float) -> Any:
    """The JSON answer to a GET, or with a `body` to a POST. Raises OSError or ValueError if there is none."""
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    request = urllib.request.Request(url, None if body is None else json.dumps(body).encode(), headers)
    # A proxy from the environment would be handed the key.
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=timeout) as reply:
        return json.load(reply)
