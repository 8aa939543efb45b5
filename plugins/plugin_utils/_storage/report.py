"""Each host's way to the share, and what it proved there."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...module_utils._storage.contract import Status, Written
from .._problems import HostProblem
from .._reports.report import Column, Picture, Report, no_answer, tabulate
from .._sizes import gibibytes

PICTURE = Picture(Path(__file__).with_name("picture.html.j2"))
STATUS_COLUMNS: dict[str, Column] = {
    "HOST": "host",
    "STATE": "state",
    "PATH": "path",
    "OVER": "network",
    "FROM": "remote",
    "FREE": lambda item: item["free_bytes"] is not None and gibibytes(item["free_bytes"]),
}
PROOF_COLUMNS: dict[str, Column] = {
    "HOST": "host",
    "STATE": "state",
    "ACCOUNTS": lambda item: ", ".join(item["accounts"]),
}


def not_set_up(host: str) -> HostProblem:
    return HostProblem(host, "It does not have the shared folder yet.", "Run site.yml with the server awake.")


def status(answers: Mapping[str, Status], errors: Mapping[str, str], *, members: list[str]) -> Report:
    items: list[dict[str, Any]] = []
    problems = [no_answer(host, error) for host, error in errors.items()]
    for host in (name for name in members if name in answers or name in errors):
        answer = answers.get(host)
        node = answer.node if answer else None
        items.append(
            {
                "host": host,
                "state": _state(answer),
                **{key: node and getattr(node, key) for key in ("path", "remote", "network")},
                **{key: answer and getattr(answer, key) for key in ("free_bytes", "total_bytes")},
            }
        )
    for host, answer in answers.items():
        problems += [HostProblem.of(host, problem) for problem in answer.problems]
        if not answer.node:
            problems.append(not_set_up(host))
        for name in sorted(answer.export.clients.keys() - members) if answer.export else []:
            remedy = "List it in ray_workers with ray_state: absent, and run site.yml."
            problems.append(HostProblem(name, f"It has left the fleet, and {host} still serves it.", remedy))
    return Report(
        "storage", items, problems, tabulate("Shared storage", STATUS_COLUMNS, items), picture=PICTURE
    )


def proof(hosts: list[str], written: Mapping[str, Written], problems: list[HostProblem]) -> Report:
    failed = {problem.host for problem in problems}
    items = [
        {
            "host": host,
            "state": "failed" if host in failed else "shares",
            "accounts": list(written[host].folders) if host in written else [],
        }
        for host in hosts
    ]
    return Report("storage_proof", items, problems, tabulate("Shared storage at work", PROOF_COLUMNS, items))


def _state(answer: Status | None) -> str:
    if not answer:
        return "unknown"
    if not answer.node:
        return "not set up"
    return "unavailable" if answer.free_bytes is None else "available"
