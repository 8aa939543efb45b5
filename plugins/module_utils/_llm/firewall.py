"""The models' chains in the firewall.

The ports that we choose are closed by number. Those that an engine chooses for itself are closed by their
owner: the engines' user answers only its peers. A new connection has no owner on its way in, so that rule
stops the answer on its way out.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._firewall import rules
from .._host import network
from .._host.network import TAILNET
from .gateway.contract import Gateway
from .node import Head, Node, Nodes, Peer

CHAIN = "llm"
FILE = rules.chain_file(CHAIN)
# A bit of the connection's mark that Tailscale, Docker and Kubernetes leave alone.
FROM_ENGINE = "0x20000000"
REFUSE = "reject with tcp reset"


def text(nodes: Nodes, gateway: Gateway | None, *, engine_uid: int, gateway_uid: int) -> str:
    allow = [entry for node in nodes.values() for entry in _admitted(node)]
    if gateway:
        # By interface, since a tailnet's address can also be routed to over a LAN.
        allow.append({"interface": TAILNET, "ports": [str(gateway.port)]})
    known = network.port_ranges(ports(nodes, gateway))
    peers = dict.fromkeys(peer for node in nodes.values() for peer in node.peers)
    # Other accounts and containers on this host would pass for it, and need no key.
    stranger = f"meta skuid != {{ {', '.join(map(str, sorted({0, engine_uid, gateway_uid})))} }}"
    outgoing, forwarded = [], []
    if local := network.port_ranges(_private_ports(nodes)):
        outgoing.append(f"ct state new oif lo tcp dport {{ {', '.join(local)} }} {stranger} {REFUSE}")
    if remote := sorted({f"{address} . {port}" for address, port in _remote_ports(nodes, gateway)}):
        to_remote = f"ct state new ip daddr . tcp dport {{ {', '.join(remote)} }}"
        outgoing.append(f"{to_remote} {stranger} {REFUSE}")
        forwarded.append(f"{to_remote} {REFUSE}")
    if nodes:
        own = f"meta l4proto tcp meta skuid {engine_uid}"
        outgoing += [
            f"{own} ct direction original oif lo ct mark set ct mark | {FROM_ENGINE}",
            f"{own} ct mark & {FROM_ENGINE} != 0 accept",
            f"{own} tcp sport {{ {', '.join(known)} }} accept",
            *(f"{own} {_towards(peer)} accept" for peer in peers),
            f"{own} ct direction reply {REFUSE}",
        ]
    return (
        rules.chain(CHAIN, known, allow)
        + rules.hooked(f"{CHAIN}_out", "output", outgoing)
        + rules.hooked(f"{CHAIN}_through", "forward", forwarded)
    )


def ports(nodes: Nodes, gateway: Gateway | None) -> set[int]:
    return {port for node in nodes.values() for port in node.ports} | ({gateway.port} if gateway else set())


def _admitted(node: Node) -> Iterator[dict[str, Any]]:
    front = node.front.port if isinstance(node, Head) and node.front else None
    for peer in node.peers:
        own = network.port_ranges(port for port in node.ports if port != front)
        yield {"interface": peer.interface, "sources": [peer.address], "ports": own}
    if isinstance(node, Head):
        if not node.front:
            yield {"interface": TAILNET, "ports": network.port_ranges(node.ports)}
        elif leader := node.front.gateway:
            yield {
                "interface": leader.interface,
                "sources": [leader.address],
                "ports": [str(node.front.port)],
            }


def _private_ports(nodes: Nodes) -> set[int]:
    """The head of release 0.1.0 was the endpoint itself."""
    return {
        port for node in nodes.values() if not isinstance(node, Head) or node.front for port in node.ports
    }


def _remote_ports(nodes: Nodes, gateway: Gateway | None) -> Iterator[tuple[str, int]]:
    """Those of other hosts that admit this one."""
    for route in gateway.routes.values() if gateway else ():
        yield route.address, route.port
    for node in nodes.values():
        for worker in node.workers.values() if isinstance(node, Head) else ():
            yield from ((worker.address, port) for port in (worker.watch_port, worker.rpc_port) if port)


def _towards(peer: Peer) -> str:
    return (
        f'oifname "{peer.interface}" ip daddr {peer.address}'
        if peer.interface
        else f"ip daddr {peer.address}"
    )
