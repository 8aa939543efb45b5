"""Each cable with both its ends, and for each problem the likely cause."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._problems import HostProblem
from . import cabling, discovery, mtu, surveys
from .ports import Port, listed
from .surveys import Surveyed

Item = dict[str, Any]
DROPS = ("rx_out_of_buffer", "out_of_sequence", "packet_seq_err")
# A loss and a return, within the few seconds that status watches.
FLAPS = 2


def examine(hosts: Mapping[str, Surveyed]) -> tuple[list[Item], list[HostProblem], list[str]]:
    """A row for each link, the problems, and notes."""
    ports, segments, problems = surveys.read(hosts)
    planned = [port for port in ports if port.netdev in hosts[port.host].seen.plan.ports]
    links = list(cabling.by_subnet(planned).values())
    known = {port for link in links for port in link}
    new = [link for link in discovery.links(segments) if not known.intersection(link)]
    problems += [
        *_cut(links),
        *discovery.miscabled(
            planned, segments, "Reseat or replace the cable. If you moved it, run site.yml."
        ),
        *(
            link[0].problem(f"has a cable to {listed(link[1:4])} that is not set up.", "Run site.yml.")
            for link in new
        ),
        *(problem for name, host in hosts.items() for problem in _of_host(name, host)),
        *_flapping(planned, hosts),
        *narrowed(hosts).values(),
    ]
    return [_row(link) for link in (*links, *new)], problems, list(_notes(planned, hosts))


def narrowed(hosts: Mapping[str, Surveyed]) -> dict[Port, HostProblem]:
    """The ports behind a switch whose MTU is too small."""
    links = discovery.links(surveys.read(hosts)[1])
    return mtu.narrowed(links, {name: host.seen.probed for name, host in hosts.items()})


def _row(link: list[Port]) -> Item:
    keys = ("port", "function", "state", "ipv4", "speed_mbps", "gid_index", *DROPS)
    ends = [
        {"host": port.host, "netdev": port.netdev, **{key: getattr(port.facts, key) for key in keys}}
        for port in link
    ]
    return {"host": link[0].host, "state": "up" if all(port.up for port in link) else "down", "ends": ends}


def _cut(links: Sequence[list[Port]]) -> Iterator[HostProblem]:
    """By physical ports, so that the two halves of a cable give one problem."""
    remedy = "Reseat it at both ends, or replace it, and check that the far end is on."
    for link in links:
        down = [port for port in link if not port.up]
        if down and len(link) == 2:
            ends = " and ".join(f"{port.host} port {port.port}" for port in link)
            yield HostProblem(
                f"{link[0].host}, {link[1].host}", f"The cable between {ends} has no link.", remedy
            )
        else:
            yield from (
                HostProblem(p.host, f"The cable on its port {p.port} has no link.", remedy) for p in down
            )


def _of_host(name: str, host: Surveyed) -> Iterator[HostProblem]:
    seen = host.seen
    if not seen.plan.ports:
        yield HostProblem(name, "The mesh is not set up here.", "Run site.yml.")
    for netdev, problem in seen.unusable.items():
        # A port that is down is reported with its cable.
        if netdev not in seen.facts.ports or seen.facts.ports[netdev].state != "down":
            yield HostProblem.of(name, problem)
    yield from (HostProblem.of(name, problem) for problem in seen.drift)


def _flapping(ports: Sequence[Port], hosts: Mapping[str, Surveyed]) -> Iterator[HostProblem]:
    for port in ports:
        probed = hosts[port.host].seen.probed.get(port.netdev)
        if probed and probed.flaps >= FLAPS:
            cause = f"is flapping: its carrier changed {probed.flaps} times in the last seconds."
            yield port.problem(cause, "Reseat or replace its cable.")


def _notes(ports: Sequence[Port], hosts: Mapping[str, Surveyed]) -> Iterator[str]:
    """What is worth knowing, and no fault of the mesh."""
    fastest = max((port.facts.speed_mbps or 0 for port in ports), default=0)
    for port in ports:
        if port.facts.rx_out_of_buffer:
            yield (
                f"{port} has dropped {port.facts.rx_out_of_buffer} frames for lack of buffers. "
                "If that rises on a relay, lower the size of relayed messages."
            )
        if (speed := port.facts.speed_mbps) and speed < fastest:
            yield f"{port} runs at {speed / 1000:g} Gb/s, and others at {fastest / 1000:g}. Check its cable."
    for name, host in hosts.items():
        if host.seen.docker_drops_forwarding and host.seen.plan.routes:
            yield (
                f"Docker's FORWARD policy on {name} drops ping and TCP between its neighbours, which looks "
                "like a dead cable. Relayed RDMA is not affected. To let them pass, turn IP forwarding on "
                "and accept the ring's ports in the chain DOCKER-USER."
            )
