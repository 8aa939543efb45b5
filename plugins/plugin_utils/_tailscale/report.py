"""The nodes' states, and the paths between them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from datetime import datetime, timedelta
from pathlib import Path

from ...module_utils._tailscale import contract
from .._problems import HostProblem
from .._reports.report import Column, Item, Picture, Report, no_answer, tabulate

PICTURE = Picture(Path(__file__).with_name("picture.html.j2"))
COLUMNS: dict[str, Column] = {
    "HOST": "host",
    "STATE": "state",
    "ADDRESS": "ipv4",
    "NAME": "dns_name",
    "KEY EXPIRES": lambda item: (item["key_expiry"] or "")[:10],
}
PROOF_COLUMNS: dict[str, Column] = {
    "HOST": "host",
    "STATE": "state",
    "REACHES": lambda item: ", ".join(
        f"{peer} ({time:g} ms)" for peer, time in item["milliseconds"].items() if time is not None
    ),
}
NAMED_PATHS = 6
CHECK_POLICY = "Check the tailnet's access policy, and `tailscale netcheck` on both."


def status(
    observed: Mapping[str, contract.Observed],
    errors: Mapping[str, str],
    traced: Mapping[str, Mapping[str, contract.Path]],
    *,
    now: datetime,
    warning_days: int,
) -> Report:
    items = [
        {
            "host": host,
            "state": seen.state,
            "ipv4": seen.ipv4,
            "dns_name": seen.dns_name,
            "key_expiry": seen.key_expiry,
        }
        for host, seen in observed.items()
    ]
    paths: list[Item] = [
        {"host": host, "peer": peer, **asdict(path)}
        for host, found in traced.items()
        for peer, path in found.items()
    ]
    problems = [no_answer(host, error) for host, error in errors.items()]
    for host, seen in observed.items():
        problems += _node_problems(host, seen, now, warning_days)
    problems += [
        HostProblem(path["host"], f"It has no tailnet path to {path['peer']}.", CHECK_POLICY)
        for path in paths
        if path["kind"] == "none"
    ]
    table = tabulate("Tailscale", COLUMNS, items, [_path_counts(paths)] if paths else [])
    return Report("tailscale", items, problems, table, {"paths": paths}, PICTURE)


def proof(
    observed: Mapping[str, contract.Observed],
    errors: Mapping[str, str],
    pings: Mapping[str, Mapping[str, float | None]],
) -> Report:
    """A policy may admit only one end of a pair, so traffic in either direction passes."""
    items = [
        {"host": host, "state": seen.state, "milliseconds": pings.get(host, {})}
        for host, seen in observed.items()
    ]
    problems = [no_answer(host, error) for host, error in errors.items()]
    problems += [_not_running(host, seen) for host, seen in observed.items() if seen.state != "Running"]
    problems += [
        HostProblem(host, f"No traffic passes over the tailnet between it and {peer}.", CHECK_POLICY)
        for host, times in pings.items()
        for peer, time in times.items()
        if time is None and host < peer and pings.get(peer, {}).get(host) is None
    ]
    return Report("tailscale_proof", items, problems, tabulate("Tailscale at work", PROOF_COLUMNS, items))


def _not_running(host: str, seen: contract.Observed) -> HostProblem:
    return HostProblem(host, f"Tailscale is in state {seen.state}.", "Run site.yml.")


def _node_problems(
    host: str, seen: contract.Observed, now: datetime, warning_days: int
) -> Iterator[HostProblem]:
    expiry = datetime.fromisoformat(seen.key_expiry) if seen.key_expiry else None
    if seen.state != "Running":
        yield _not_running(host, seen)
    elif expiry and expiry - now < timedelta(days=warning_days):
        yield HostProblem(
            host,
            f"Its Tailscale key expires on {expiry:%Y-%m-%d}, in {max(0, (expiry - now).days)} days.",
            "Turn key expiry off for it on the control server, or run site.yml with a key afterwards.",
        )


def _path_counts(paths: list[Item]) -> str:
    direct = sum(path["kind"] == "direct" for path in paths)
    relayed = [
        " - ".join(sorted((path["host"], path["peer"]))) for path in paths if path["kind"] == "relayed"
    ]
    counts = f"Paths: {direct} direct, {len(relayed)} relayed"
    if not relayed:
        return f"{counts}."
    return f"{counts} ({', '.join(relayed[:NAMED_PATHS])}). Opening UDP port 41641 may make them direct."
