"""What the fabric offers to other subjects on this host. Both are empty on a host without one."""

from __future__ import annotations

from .._host.host import Host
from . import layout


def environment(host: Host) -> dict[str, str]:
    """NCCL's and Gloo's variables."""
    return dict(layout.load(host, layout.PLAN).get("env", {}))


def addresses(host: Host) -> dict[str, str]:
    """Each cabled interface's address, with its prefix length."""
    return {netdev: port["ipv4"] for netdev, port in layout.load(host, layout.PLAN).get("ports", {}).items()}
