"""The paths between opposite hosts of a ring of four, and the routes, rules and markers that make them."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._roce.ranks import FIRST_PREF
from ...module_utils._roce.routes import Route
from ...module_utils._roce.rules import Rule
from .cabling import CLOCKWISE, COUNTER_CLOCKWISE, RELAYED_SIZE, Cabling
from .ports import Port

MARKED, IPV4 = "0x88b5", "0x0800"
ROCE_UDP_PORT = 4791
# A queue pair with this flow label sends from the UDP port that the marker matches.
FLOW_LABEL = 16383


@dataclass(frozen=True)
class Path:
    pref: int
    source: Port
    way_in: Port
    way_out: Port
    target: Port

    @property
    def route(self) -> Route:
        words = ("via", self.way_in.ip, "dev", self.source.netdev, "src", self.source.ip)
        return Route(f"{self.target.ip}/32", words)

    def relay_rule(self, *, offload: bool) -> Rule:
        """Only the Ethernet header changes: RoCE's checksum covers the IP and UDP headers."""
        words = (
            *("flower", *(["skip_sw"] if offload else [])),
            *("src_mac", self.source.mac, "dst_mac", self.way_in.mac),
            *_set("type", IPV4),
            *_set("dst", self.target.mac),
            *("action", "mirred", "egress", "redirect", "dev", self.way_out.netdev),
        )
        return Rule(self.way_in.netdev, "ingress", MARKED, self.pref, self.pref, words)

    @property
    def software_marker(self) -> Rule:
        """By destination, since Soft-RoCE picks its own source port."""
        match = ("ip_proto", "udp", "dst_ip", self.target.ip, "dst_port", str(ROCE_UDP_PORT))
        words = ("flower", *match, *_set("type", MARKED))
        return Rule(self.source.netdev, "egress", "ip", self.pref, self.pref, words)


def paths(cabling: Cabling) -> list[Path]:
    if not cabling.has_relays:
        return []
    return [
        _path(cabling, rank, direction)
        for rank in range(RELAYED_SIZE)
        for direction in (CLOCKWISE, COUNTER_CLOCKWISE)
    ]


def _path(cabling: Cabling, rank: int, direction: int) -> Path:
    # The upper two ranks swap functions, so that a reply returns the way its request came.
    backwards = direction == COUNTER_CLOCKWISE
    function = int(backwards != (rank >= RELAYED_SIZE // 2))
    return Path(
        pref=FIRST_PREF + 4 * rank + 2 * backwards + function,
        source=cabling.port(rank, direction, function),
        way_in=cabling.port(rank + direction, -direction, function),
        way_out=cabling.port(rank + direction, direction, function),
        target=cabling.port(rank + 2 * direction, -direction, function),
    )


def towards(cabling: Cabling, host: str, peer: str) -> list[Port]:
    """The two ports, by function, from which a host of the ring reaches another."""
    rank = cabling.order.index(host)
    distance = (cabling.order.index(peer) - rank) % RELAYED_SIZE
    if distance == 2:
        return sorted(path.source for path in paths(cabling) if path.source.host == host)
    return [cabling.port(rank, CLOCKWISE if distance == 1 else COUNTER_CLOCKWISE, half) for half in (0, 1)]


def _set(field: str, value: str) -> tuple[str, ...]:
    return ("action", "pedit", "ex", "munge", "eth", field, "set", value, "pipe")
