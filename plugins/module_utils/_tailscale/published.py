"""What Tailscale offers to other subjects on this host. It needs no root."""

from __future__ import annotations

import json

from .._host.host import Host


def offline_addresses(host: Host) -> set[str] | None:
    """Of the peers that the control server has lost. None while it has lost this host too."""
    try:
        status = json.loads(host.run(["tailscale", "status", "--json"], timeout=10).stdout)
    except ValueError:
        return None
    if status.get("BackendState") != "Running" or not (status.get("Self") or {}).get("Online"):
        return None
    peers = (status.get("Peer") or {}).values()
    return {address for peer in peers if not peer.get("Online") for address in peer.get("TailscaleIPs") or []}
