"""A fabric's plan, in the form that the filter mesh_plan documents."""

from __future__ import annotations

from typing import Any

from ...module_utils._roce import markers
from . import environment, relays, topology
from .cabling import Cabling
from .ports import Facts


def of(cabling: Cabling, facts_by_host: Facts, *, offload: bool, is_patched: bool = False) -> dict[str, Any]:
    paths, nccl = relays.paths(cabling), environment.for_nccl(cabling, facts_by_host, is_patched=is_patched)
    links = {port: link for link in cabling.links for port in link}
    hosts = {}
    for host in cabling.rank_order:
        outgoing = [path for path in paths if path.source.host == host]
        relayed = [path for path in paths if path.way_in.host == host]
        hosts[host] = {
            "ports": {
                port.netdev: {
                    "rdma_device": port.rdma_device,
                    "port": port.port,
                    "function": port.function,
                    "ipv4": str(port.address),
                    "mtu": port.mtu,
                    "gid_index": port.facts.gid_index,
                    "neighbours": {mate.ip: mate.mac for mate in links[port] if mate != port},
                }
                for port in cabling.ports[host]
            },
            "routes": [{"argv": path.route.add, "undo": path.route.delete} for path in outgoing],
            "rules": [
                {"argv": rule.add, "undo": rule.delete}
                for rule in (path.relay_rule(offload=offload) for path in relayed)
            ],
            "markers": [
                _marker(path, offload=offload)
                for path in sorted(outgoing, key=lambda p: p.source.rdma_device)
            ],
            "paths": topology.path_arguments(cabling, host) if paths else [],
            "env": nccl[host] | environment.for_relays(cabling, host),
        }
    return {
        "shape": cabling.shape,
        "ring_order": cabling.order,
        "fabric": topology.document(cabling, facts_by_host) if paths else None,
        "env": environment.for_relays(cabling, cabling.rank_order[0]),
        "hosts": hosts,
    }


def summary(cabling: Cabling, listed: list[str], *, offload: bool) -> list[str]:
    if cabling.shape != "ring":
        return [f"RoCE {cabling.shape}: {', '.join(cabling.order)}"]
    relayed = f", relayed in {'hardware' if offload else 'software'}" if cabling.has_relays else ""
    why = "" if cabling.rank_order == listed else " follow the cables, not the inventory's order"
    return [
        f"RoCE ring{relayed}: {' - '.join([*cabling.order, cabling.order[0]])}",
        f"Ranks{why}: {', '.join(f'{rank} {host}' for rank, host in enumerate(cabling.rank_order))}",
    ]


def _marker(path: relays.Path, *, offload: bool) -> dict[str, Any]:
    device, rule = path.source.rdma_device, path.software_marker
    if offload:
        return {"device": device, "arguments": markers.arguments(device)}
    return {"device": device, "argv": rule.add, "undo": rule.delete}
