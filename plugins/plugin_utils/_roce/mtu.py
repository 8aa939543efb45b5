"""The MTU of each link: which one it gets, and whether its ends, its relays and its switch agree."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from ...module_utils._roce.contract import MTU, Probed
from .._problems import HostProblem
from .ports import FULL_ROCE_MTU, Port, listed


def of_link(
    link: Sequence[Port],
    *,
    theirs: Collection[Port],
    typed: Mapping[Port, int],
    wanted: int | None,
    is_relayed: bool,
) -> int:
    """For the link's ports that we configure. `theirs` we do not, and `typed` ones were set up by hand."""
    if fixed := [port.mtu for port in link if port in theirs]:
        return max(fixed)
    agreed, *others = {typed.get(port, 0) for port in link}
    is_working = agreed and not others and (agreed >= FULL_ROCE_MTU or not is_relayed)
    return wanted or (agreed if is_working else MTU)


def unequal(links: Iterable[Sequence[Port]]) -> Iterator[HostProblem]:
    for link in links:
        live = [port for port in link if port.up]
        largest = max((port.mtu for port in live), default=0)
        for port in live:
            if port.mtu < largest:
                others = listed([other for other in live if other.mtu == largest][:3])
                yield port.problem(
                    f"has MTU {port.facts.mtu}, and {others} on the same link has {largest}.",
                    "Give both ends the same MTU.",
                )


def too_small_to_relay(port: Port) -> Iterator[HostProblem]:
    """Programs that use relays send RoCE's largest packets, whatever the ports' MTU."""
    if port.up and port.mtu < FULL_ROCE_MTU:
        yield port.problem(
            f"has MTU {port.facts.mtu}, not {MTU}: relayed packets need at least {FULL_ROCE_MTU}.",
            f"Give it MTU {MTU}, or set roce_mesh_relays: false.",
        )


def narrowed(
    links: Iterable[Sequence[Port]], probed: Mapping[str, Mapping[str, Probed]]
) -> dict[Port, HostProblem]:
    """Ports that small frames reach and full ones do not. Only a switch on the way does that."""
    found = {}
    for link in links:
        mtu = min(port.mtu for port in link)
        for port in link:
            largest = own.largest if (own := probed.get(port.host, {}).get(port.netdev)) else {}
            passed = max((largest.get(far.mac, 0) for far in link if far.host != port.host), default=0)
            if 0 < passed < mtu:
                found[port] = port.problem(
                    f"has MTU {mtu}, and the switch's MTU is lower: frames of {passed} bytes pass, "
                    f"and those of {mtu} do not.",
                    f"Turn jumbo frames on for that port of the switch, with MTU {mtu} or more. "
                    f"Or set roce_mesh_mtu: {passed}, and run site.yml.",
                )
    return found
