"""A ring of four as sparkring's topology document, which its tools and the serving recipes read."""

from __future__ import annotations

from collections import Counter
from typing import Any

from .cabling import CLOCKWISE, COUNTER_CLOCKWISE, FUNCTIONS, RELAYED_SIZE, Cabling
from .ports import ROCE_MTU, Facts
from .relays import FLOW_LABEL, IPV4, MARKED, ROCE_UDP_PORT, towards

DIRECTIONS = {CLOCKWISE: "clockwise", COUNTER_CLOCKWISE: "counter_clockwise"}


def document(cabling: Cabling, facts_by_host: Facts) -> dict[str, Any]:
    gid_indices = Counter(port.facts.gid_index for ports in cabling.ports.values() for port in ports)
    return {
        "schema": "sparkring-cx7-hardware-diagonal-fabric/v1",
        "status": "research-only",
        "group_id": 77,
        "socket_direct_functions": len(FUNCTIONS),
        "flow_label_base": FLOW_LABEL,
        "shared_diagonal_flow_label": True,
        "endpoint_route_strategy": "adjacent_gateway",
        "standard_ether_type": int(IPV4, 16),
        "marked_ether_type": int(MARKED, 16),
        "standard_udp_destination_port": ROCE_UDP_PORT,
        "roce_gid_index": gid_indices.most_common(1)[0][0],
        "bounded_runtime_seconds": 7200,
        "expected_ethernet_mtu": min(port.mtu for link in cabling.links for port in link),
        "expected_roce_mtu": ROCE_MTU,
        "orchestration": {
            "host_helper_path": "/UNSUPPORTED/external-fabric-orchestrator",
            "remote_state_root": "/run/dsv41-mesh",
        },
        "ranks": [
            {
                "rank": rank,
                "ssh_alias": host,
                "management_netdev": facts_by_host[host].management_netdev,
                "ports": {
                    name: [_port(cabling, rank, direction, function) for function in FUNCTIONS]
                    for direction, name in DIRECTIONS.items()
                },
            }
            for rank, host in enumerate(cabling.order)
        ],
    }


def path_arguments(cabling: Cabling, host: str) -> list[str]:
    """destination,function,rdma_device,gid_index,hops, in ring ranks."""
    own = cabling.order.index(host)
    return [
        f"{rank},{port.function},{port.rdma_device},{port.facts.gid_index},{2 - (rank - own) % 2}"
        for rank, peer in enumerate(cabling.order)
        if peer != host
        for port in towards(cabling, host, peer)
    ]


def _port(cabling: Cabling, rank: int, direction: int, function: int) -> dict[str, Any]:
    port = cabling.port(rank, direction, function)
    return {
        "function": function,
        "netdev": port.netdev,
        "rdma_device": port.rdma_device,
        "ipv4_cidr": f"{port.ip}/32",
        "mac": port.mac,
        "peer_rank": (rank + direction) % RELAYED_SIZE,
        "peer_direction": DIRECTIONS[-direction],
        "peer_function": function,
    }
