"""What NCCL and the serving recipes must be told about a fabric."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from ...module_utils._roce.contract import QUEUE_SIZE
from .cabling import Cabling
from .ports import Facts
from .relays import towards

# The largest message, in bytes, that a relay passes without drops: with large queues, and with the default.
LARGE_CAP, SMALL_CAP = 262144, 81920
RANK = "MESHFLEET_RANK"
# Only neighbours share a cable, so NCCL must use its ring algorithm and connect no other ranks.
ON_A_RING = {
    "NCCL_ALGO": "Ring",
    # Without cuMem it connects its tree at the start.
    "NCCL_CUMEM_ENABLE": "1",
    # The way in and the way out are different devices.
    "NCCL_CROSS_NIC": "1",
    # Merged devices and the network plugin both pair ports without regard to cables.
    "NCCL_IB_MERGE_NICS": "0",
    "NCCL_NET_PLUGIN": "none",
}
# For a build with sparkring's patch.
PATCHED_NCCL = {
    "NCCL_SWITCHLESS_RING_ONLY": "1",
    "NCCL_SKIP_TREE_CONNECT": "1",
    "NCCL_P2P_LEVEL": "SYS",
    "NCCL_MIN_NCHANNELS": "4",
    "NCCL_IB_EXTENDED_IPV4_GIDS": "1",
    "NCCL_IB_PRESERVE_PCI_DOMAIN": "1",
}


def for_relays(cabling: Cabling, host: str) -> dict[str, str]:
    """The same on every host whose devices have the same names."""
    if not cabling.has_relays:
        return {}
    sizes = [port.facts.hairpin_queue_size for ports in cabling.ports.values() for port in ports]
    cap = str(LARGE_CAP if all(isinstance(size, int) and size >= QUEUE_SIZE for size in sizes) else SMALL_CAP)
    return {
        "DSV41_ROCE_RING": "1",
        "SGLANG_ROCE_ALLREDUCE": "1",
        "SGLANG_ROCE_MAX_SIZE": cap,
        "DSV41_ROCE_GATHER": cap,
        "B12X_ROCE_HCA": ",".join(port.rdma_device for port in cabling.ports[host]),
        "B12X_ROCE_PEER_HCA_MAPS": ";".join(_peer_map(cabling, name) for name in cabling.rank_order),
        "B12X_ROCE_TWO_WAVE_THRESHOLD_BYTES": "0",
    }


def for_nccl(cabling: Cabling, facts_by_host: Facts, *, is_patched: bool) -> dict[str, dict[str, str]]:
    shared = {"NCCL_IB_ADDR_FAMILY": "AF_INET", "NCCL_IB_ROCE_VERSION_NUM": "2"}
    # NCCL joins the n-th device of one host to the n-th of another, unless it is told to go by subnets.
    subnets = {tuple(port.address and port.address.network for port in own) for own in cabling.ports.values()}
    if len(subnets) > 1:
        shared |= {"NCCL_IB_SUBNET_AWARE_ROUTING": "1", "NCCL_IB_SUBNET_PREFIX_LEN": str(_prefix(cabling))}
    if cabling.shape == "ring":
        shared |= ON_A_RING | (PATCHED_NCCL if is_patched else {})
    variables = {}
    for host, ports in cabling.ports.items():
        facts = facts_by_host[host]
        socket = facts.management_netdev or ports[0].netdev
        devices = [port.rdma_device for port in facts.ports.values()]
        indices = {port.facts.gid_index for port in ports}
        variables[host] = {
            "NCCL_IB_HCA": _exactly([port.rdma_device for port in ports], devices),
            # Where ports differ no one index is right, and NCCL finds each by family and version.
            **({"NCCL_IB_GID_INDEX": str(*indices)} if len(indices) == 1 else {}),
            "NCCL_SOCKET_IFNAME": _exactly([socket], facts.ports),
            "GLOO_SOCKET_IFNAME": socket,
            **shared,
            RANK: str(cabling.rank_order.index(host)),
        }
    return variables


def overridden(variables: Mapping[str, str], overrides: Mapping[str, str]) -> dict[str, str]:
    """An empty value takes a variable away, since NCCL would read it as 0."""
    return {name: value for name, value in {**variables, **overrides}.items() if value}


def _peer_map(cabling: Cabling, host: str) -> str:
    own = cabling.ports[host]
    return ",".join(
        f"{rank}=" + "/".join(str(own.index(port)) for port in towards(cabling, host, peer))
        for rank, peer in enumerate(cabling.rank_order)
        if peer != host
    )


def _prefix(cabling: Cabling) -> int:
    """The links' prefix length. Where they differ, the longest that keeps each link's ends together."""
    links = [[port.address for port in link if port.address] for link in cabling.links]
    together = min(32 - (int(min(link).ip) ^ int(max(link).ip)).bit_length() for link in links)
    return min(together, max(link[0].network.prefixlen for link in links))


def _exactly(names: list[str], among: Collection[str]) -> str:
    """NCCL takes names as prefixes, unless the list starts with =."""
    loose = any(other.startswith(name) for name in names for other in among if other not in names)
    return ("=" if loose else "") + ",".join(names)
