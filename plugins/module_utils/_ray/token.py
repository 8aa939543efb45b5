"""The cluster's token: made by the head, and kept on every node."""

from __future__ import annotations

import hashlib
import secrets

from .._host.host import read_text
from .layout import Layout


def new() -> str:
    return secrets.token_hex(32)


def stored(layout: Layout) -> str:
    return read_text(layout.token_file)


def digest(token: str) -> str:
    """It tells whether two hosts agree, and is no secret."""
    return hashlib.sha256(token.encode()).hexdigest()
