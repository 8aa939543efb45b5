"""The fabric's cables, and the traffic that they carried. `silent` has a problem for each missing host."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ...module_utils._host.text import aligned
from .._problems import HostProblem
from .._reports.report import UNKNOWN, Column, Item, Picture, Report, tabulate
from . import diagnosis, drawing, surveys
from .collective import Outcome
from .proof import Traffic, judge, trials
from .surveys import Surveyed

PICTURE = Path(__file__).with_name("picture.html.j2")
WIDEST_MATRIX = 8
PROOF_COLUMNS: dict[str, Column] = {
    "FROM": lambda item: f"{item['host']} {item['netdev']}",
    "TO": lambda item: f"{item['peer']} {item['peer_netdev']}",
    "RELAY": "relay",
    "LATENCY": lambda item: "failed" if item["latency_us"] is None else f"{item['latency_us']:.1f} us",
    "BANDWIDTH": lambda item: "failed" if item["gbps"] is None else f"{item['gbps']:.3g} Gb/s",
    "RELAYED FRAMES": lambda item: " / ".join(str(count or 0) for count in item["relayed_packets"]),
}


def status(hosts: Mapping[str, Surveyed], silent: list[HostProblem]) -> Report:
    items, problems, notes = diagnosis.examine(hosts)
    paths = dict.fromkeys((trial.client.host, trial.server.host, trial.relay) for trial in trials(hosts))
    relays = [{"host": host, "peer": peer, "relay": relay} for host, peer, relay in paths if relay]
    ranks = surveys.stored_ranks(hosts)
    footer = [f"Ranks: {', '.join(f'{rank} {host}' for host, rank in ranks.items())}"] if ranks else []
    columns: dict[str, Column] = {
        "ENDS": _each_end(lambda end: f"{end['host']} {end['netdev']}", " - "),
        "STATE": "state",
        "SPEED (Gb/s)": _each_end(lambda end: end["speed_mbps"] and f"{end['speed_mbps'] / 1000:g}"),
        "GID": _each_end(lambda end: end["gid_index"]),
        "DROPS": _each_end(_drops),
    }
    return Report(
        "roce",
        items,
        list(dict.fromkeys([*silent, *problems])),
        tabulate("RoCE cables", columns, items, [*footer, *_note_lines(notes)]),
        details={"notes": notes, "relays": relays, "ranks": ranks},
        picture=Picture(PICTURE, {"fabric": drawing.fabric(items, relays)}),
    )


def proof(
    hosts: Mapping[str, Surveyed],
    silent: list[HostProblem],
    traffic: Traffic,
    failures: list[HostProblem],
    all_reduce: Outcome,
) -> Report:
    """`failures` say where perftest could not run. Its errors then say nothing of the cables."""
    _, problems, notes = diagnosis.examine(hosts)
    items, faults = judge(hosts, traffic)
    if hosts and not items:
        cause = "No RDMA traffic was sent: these hosts do not hold one whole plan."
        faults.append(HostProblem(", ".join(hosts), cause, "Mend any other problem, then run site.yml."))
    title = "RoCE at work (bandwidth in both directions together)"
    return Report(
        "roce_proof",
        items,
        list(dict.fromkeys([*silent, *(failures or faults), *problems, *all_reduce.problems])),
        tabulate(title, PROOF_COLUMNS, items, [*_matrix(items), all_reduce.line, *_note_lines(notes)]),
        details={"notes": notes, "all_reduce": all_reduce.item},
    )


def _each_end(show: Callable[[Item], object], separator: str = " / ") -> Column:
    """Both ends of a cable, or the first few ports on a switch."""

    def cell(item: Item) -> str:
        shown = [UNKNOWN if (text := show(end)) is None else str(text) for end in item["ends"]]
        return separator.join(shown if len(shown) <= 4 else [*shown[:3], f"{len(shown) - 3} more"])

    return cell


def _drops(end: Item) -> int | None:
    known = [end[name] for name in diagnosis.DROPS if end[name] is not None]
    return sum(known) if known else None


def _note_lines(notes: list[str]) -> list[str]:
    return [f"Note: {note}" for note in notes]


def _matrix(items: Sequence[Item]) -> list[str]:
    """Between each two hosts: the lowest latency, and the bandwidth of their paths added up."""
    hosts = list(dict.fromkeys(item[key] for item in items for key in ("host", "peer")))
    if not 0 < len(hosts) <= WIDEST_MATRIX:
        return []

    def cell(one: str, other: str) -> str:
        paths = [item for item in items if {item["host"], item["peer"]} == {one, other}]
        if not paths:
            return UNKNOWN
        if any(item["error"] for item in paths):
            return "failed"
        latency, gbps = min(item["latency_us"] for item in paths), sum(item["gbps"] for item in paths)
        return f"{latency:.1f} us, {gbps:.3g} Gb/s"

    return ["", *aligned([["", *hosts], *([one, *(cell(one, other) for other in hosts)] for one in hosts)])]
