"""Each host's monitor, and what it proved."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._monitor.contract import Proof, Status
from .._problems import HostProblem
from .._reports.report import Column, Report, no_answer, tabulate

STATUS_COLUMNS: dict[str, Column] = {
    "HOST": "host",
    "STATE": "state",
    "ALERTS": lambda item: item["sender"] and f"sent by {item['sender']}",
    "METRICS": "metrics_url",
}
PROOF_COLUMNS: dict[str, Column] = {
    "HOST": "host",
    "STATE": "state",
    "PEERS HEARD": "peers",
    "SAMPLES": "samples",
    "TEST EVENT": lambda item: item["has_posted"] and "sent",
}


def status(answers: Mapping[str, Status], errors: Mapping[str, str]) -> Report:
    items = [_item(host, answers.get(host)) for host in (*answers, *errors)]
    problems = _problems(answers, errors)
    # The sender's are the latest.
    senders = (answer for host, answer in answers.items() if answer.sender == host)
    for hosts, message in (trouble for answer in senders for trouble in answer.troubles):
        cause = message.removeprefix(f"{hosts[0]}: ")
        problems.append(HostProblem(", ".join(hosts), f"Alert: {cause}", "Mend it, and the alert clears."))
    return Report("monitor", items, problems, tabulate("Alerts and metrics", STATUS_COLUMNS, items))


def proof(answers: Mapping[str, Proof], errors: Mapping[str, str]) -> Report:
    problems = _problems({host: answer.status for host, answer in answers.items()}, errors)
    items = []
    for host in (*answers, *errors):
        answer = answers.get(host) or Proof(Status(None))
        problems += [HostProblem.of(host, problem) for problem in answer.problems]
        state = "failed" if any(problem.host == host for problem in problems) else "works"
        counts = {key: getattr(answer, key) for key in ("peers", "samples", "has_posted")}
        items.append({"host": host, "state": state, **counts})
    return Report(
        "monitor_proof", items, problems, tabulate("Alerts and metrics at work", PROOF_COLUMNS, items)
    )


def _item(host: str, answer: Status | None) -> dict[str, Any]:
    node = answer.node if answer else None
    state = "running" if answer and answer.is_running else "stopped"
    return {
        "host": host,
        "state": state if node else "not set up" if answer else "unknown",
        "sender": answer and answer.sender,
        "metrics_url": f"http://{node.metrics_target}/metrics" if node and node.has_metrics else None,
    }


def _problems(answers: Mapping[str, Status], errors: Mapping[str, str]) -> list[HostProblem]:
    own = [HostProblem.of(host, problem) for host, answer in answers.items() for problem in answer.problems]
    return [*(no_answer(host, error) for host, error in errors.items()), *own]
