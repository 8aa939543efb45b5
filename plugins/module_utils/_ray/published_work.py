"""What runs in the cluster, for other subjects. It is apart from published.py, since it imports much more."""

from __future__ import annotations

from .._host.stages import Context
from .contract import Idle
from .head import Head
from .idle import IdleWait


def running(context: Context) -> str | None:
    """On the head, as root: a sentence on the jobs and actors that run, if any do."""
    head = Head(context)
    own = head.layout.stored_node()
    return IdleWait(head, Idle([own.name], timeout=0)).obstacle() if own else None
