"""The cluster's token: made once, and kept by the head."""

from __future__ import annotations

import secrets

from .._host.access import Access
from .._host.changes import Changes
from .._host.host import read_text
from .layout import Layout


def read_or_create(changes: Changes, layout: Layout) -> str:
    token = read_text(layout.token_file)
    if not token:
        token = secrets.token_hex(32)
        if not layout.state.exists():
            changes.directory(layout.state, Access(0o700))
        changes.file(layout.token_file, token.encode(), Access(0o600))
    return token
