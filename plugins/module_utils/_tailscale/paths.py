"""How a node reaches its peers: directly, or through a relay."""

from __future__ import annotations

import re
from concurrent.futures import ThreadPoolExecutor

from .._host.host import Host
from .contract import Path

PONG = re.compile(r"^pong from .* via (\S+) in ([\d.]+)(m?)s$", re.MULTILINE)
# An idle path starts out relayed, so this tries a few times for a direct one.
OUTSIDE_TUNNEL = ("--c=3",)
# WireGuard repeats a lost handshake after five seconds. The first answer ends it.
THROUGH_TUNNEL = ("--icmp", "--c=6")


def trace(host: Host, peers: dict[str, str]) -> dict[str, Path]:
    """`peers` are addresses by name."""
    with ThreadPoolExecutor(max_workers=16) as pool:
        return dict(
            zip(peers, pool.map(lambda address: _trace(host, address, *OUTSIDE_TUNNEL), peers.values()))
        )


def send_through(host: Host, peers: dict[str, str]) -> dict[str, float | None]:
    """A trace stops outside the tunnel. These pings go through it, and through the peer's access rules."""
    with ThreadPoolExecutor(max_workers=16) as pool:
        found = pool.map(lambda address: _trace(host, address, *THROUGH_TUNNEL), peers.values())
        return {peer: path.milliseconds for peer, path in zip(peers, found)}


def _trace(host: Host, address: str, *options: str) -> Path:
    said = host.run(["tailscale", "ping", "--timeout=2s", *options, "--", address], timeout=20).stdout
    if not (pongs := PONG.findall(said)):
        return Path("none")
    via, time, is_milli = pongs[-1]
    kind = "relayed" if via.startswith(("DERP(", "peer-relay(")) else "direct"
    return Path(kind, via, float(time) * (1 if is_milli else 1000))
