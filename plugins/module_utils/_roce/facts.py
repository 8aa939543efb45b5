"""What cx7_facts reports. It needs no root."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict
from typing import Any

from .._host import network, ssh
from .._host.host import Host
from . import card, gids, sysfs
from .contract import NO_PORTS, HostFacts, Place, PortFacts
from .sysfs import Port, number

FROM_TOOLS: dict[str, Callable[[Port], Any]] = {
    "roce_mtu": card.roce_mtu,
    "tc_offload": card.offload,
    "tc_offload_fixed": card.offload_is_fixed,
    "steering_mode": card.steering_mode,
    "eswitch_mode": card.eswitch_mode,
    "hairpin_num_queues": lambda port: card.parameter(port, "hairpin_num_queues"),
    "hairpin_queue_size": card.queue_size,
    "trust": card.trust,
    "rx_out_of_buffer": card.buffer_drops,
}
# With Soft-RoCE's name for each.
RDMA_COUNTERS = {"out_of_sequence": "out_of_seq_request", "packet_seq_err": "rcvd_seq_err"}


def gather(host: Host, described: Mapping[str, Place], *, preferred: Collection[str] = ()) -> HostFacts:
    """Of a port's several addresses, one that is `preferred` counts; otherwise the first."""
    places, addresses = sysfs.find(host, described), ipv4_addresses(host)
    ports = {}
    for port, place in places.items():
        ipv4 = min(addresses.get(port.netdev, []), key=lambda found: found not in preferred, default=None)
        ports[port.netdev] = _describe(port, place, ipv4)
    return HostFacts(_management_netdev(host, addresses, ports), ports)


def as_published(facts: HostFacts) -> dict[str, Any]:
    return {**asdict(facts), "hint": None if facts.ports else NO_PORTS}


def ipv4_addresses(host: Host) -> dict[str, list[str]]:
    """Each interface's addresses with their prefix. Link-local ones change, so they do not count."""
    return {
        link["ifname"]: [
            f"{entry['local']}/{entry['prefixlen']}"
            for entry in link.get("addr_info", [])
            if entry.get("scope") == "global" and not entry["local"].startswith("169.254.")
        ]
        for link in network.ip_json(host, "-4", "address", "show")
        if "ifname" in link
    }


def is_usable(port: Port, ipv4: str, mtu: int) -> bool:
    return (
        port.has_link
        and port.net("mtu") == str(mtu)
        and ipv4 in ipv4_addresses(port.host).get(port.netdev, [])
    )


def _describe(port: Port, place: Place, ipv4: str | None) -> PortFacts:
    gid, values, unknown = gids.of(port, ipv4), {}, {}
    for name, read in FROM_TOOLS.items():
        try:
            values[name] = read(port)
        except card.Unknown as reason:
            values[name], unknown[name] = None, str(reason)
    for name, other in RDMA_COUNTERS.items():
        values[name] = number(
            port.rdma(f"ports/1/hw_counters/{name}") or port.rdma(f"ports/1/hw_counters/{other}")
        )
    return PortFacts(
        port=place.port,
        function=place.function,
        rdma_device=port.rdma_device,
        pci=port.pci,
        connectx=port.is_connectx,
        firmware=port.rdma("fw_ver") or None,
        enabled=port.enabled,
        state="up" if port.has_link else "down",
        carrier_changes=number(port.net("carrier_changes")),
        speed_mbps=number(port.net("speed")) if port.has_link else None,
        mac=port.net("address"),
        mtu=number(port.net("mtu")),
        ipv4=ipv4,
        gid_index=gid.index,
        settled_gid_index=gid.settled,
        unknown=unknown,
        **values,
    )


def _management_netdev(host: Host, addresses: Mapping[str, list[str]], ports: Collection[str]) -> str | None:
    routes = sorted(network.ip_json(host, "-4", "route", "show", "default"), key=lambda r: r.get("metric", 0))
    server = ssh.current(host).server
    candidates = [
        *(route["dev"] for route in routes if "dev" in route),
        *(name for name, own in addresses.items() if any(a.partition("/")[0] == server for a in own)),
    ]
    return min(candidates, key=lambda name: name in ports, default=None)
