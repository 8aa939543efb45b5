"""Keeping the fleet's traffic from proxies.

A job's runtime_env or a shell's profile can replace the variables that the node or the launcher set. So this
is also copied into site-packages, runs at each start of the fleet's Python, and imports nothing of ours.
"""

from __future__ import annotations

import os

# The variable that lists the fleet's addresses, with commas between them.
FLEET_ADDRESSES = "MESHFLEET_ADDRESSES"
# Ray Serve sends the token over gRPC to any node, also to one that joined after this process began.
PRIVATE_NETWORKS = "10.0.0.0/8,100.64.0.0/10,172.16.0.0/12,192.168.0.0/16"


def main() -> None:
    os.environ.update(proxy_exceptions(dict(os.environ)))


def proxy_exceptions(environment: dict[str, str]) -> dict[str, str]:
    """The variables that keep the fleet's traffic, and so Ray's token, from proxies. The user's entries stay.

    They are set even where there is no proxy, since a script may name one later.
    """
    fleet = environment.get(FLEET_ADDRESSES)
    if not fleet:
        return {}
    # Clients disagree on which spelling wins, so all get the same value.
    spellings = sorted(
        {"no_proxy", "NO_PROXY", *(name for name in environment if name.lower() == "no_proxy")}
    )
    given = [environment.get(name, "").strip() for name in spellings]
    # A star means every host only if it stands alone, and gRPC does not know it.
    for_http = "*" if "*" in given else _joined(*given, fleet)
    for_grpc = _joined(environment.get("no_grpc_proxy", ""), *given, fleet, PRIVATE_NETWORKS)
    return {**dict.fromkeys(spellings, for_http), "no_grpc_proxy": for_grpc}


def _joined(*lists: str) -> str:
    entries = (entry.strip() for entry in ",".join(lists).split(","))
    return ",".join(dict.fromkeys(entry for entry in entries if entry))
