"""Asking this host's service how it is, and trying all that it does."""

from __future__ import annotations

import http.client
import json
import time
import uuid
from urllib.parse import urlencode

from .._host import webhook
from .._host.network import LOOPBACK
from .._host.problem import Problem
from . import alerts, exporter, peers
from .contract import Proof, Status
from .layout import UNIT, Layout
from .node import Node
from .report import Report

NO_ANSWER = (OSError, ValueError, http.client.HTTPException)


def status(layout: Layout) -> Status:
    """It needs no root."""
    node = layout.stored_node()
    if not node:
        return Status(None, problems=[Problem("It has no monitor yet.", "Run site.yml.")])
    try:
        text = _ask(node, peers.STATE_PATH if node.members else exporter.TARGETS_PATH)
        report = Report.from_json(text) if node.members else None
    except NO_ANSWER:
        remedy = "Run site.yml." if layout.home else f"Read its log, journalctl -u {UNIT}, and run site.yml."
        return Status(node, problems=[Problem("Its monitor does not answer.", remedy)])
    if not report:
        return Status(node, is_running=True)
    troubles = [(record.hosts, record.message) for record in alerts.troubles(report.records)]
    problems = [_undelivered(report.delivery_error)] if report.delivery_error else []
    return Status(node, True, report.hears, troubles, problems)


def prove(layout: Layout, *, posts: bool) -> Proof:
    found = status(layout)
    node = found.node
    if not (node and found.is_running):
        return Proof(found)
    answers = peers.ask(node, node.peers)
    problems = [
        _unheard(node, name, is_up=name in answers)
        for name, peer in node.peers.items()
        if not answers.get(name) and not peer.may_sleep
    ]
    samples = _scrape(node, problems) if node.has_metrics else 0
    has_posted = posts and bool(node.members) and _post(node, layout, problems)
    return Proof(found, sum(map(bool, answers.values())), samples, has_posted, problems)


def _scrape(node: Node, problems: list[Problem]) -> int:
    """An engine is left out, since its model may be unloaded."""
    labels = (group["labels"] for group in json.loads(_ask(node, exporter.TARGETS_PATH)))
    paths = [
        f"{exporter.RAY_PATH}?{urlencode({'name': one['__param_name']})}"
        for one in labels
        if "model" not in one
    ]
    samples = []
    for path in (exporter.OWN_PATH, *paths):
        try:
            samples += [line for line in _ask(node, path).splitlines() if line and not line.startswith("#")]
        except NO_ANSWER as error:
            problems.append(Problem(f"Its {path} cannot be read: {error}.", "Run site.yml."))
    for sample in samples:
        if sample.startswith("meshfleet_source_up") and sample.endswith(" 0"):
            source = sample.split('"')[1]
            problems.append(
                Problem(f"Its metrics lack the {source}.", "Run status.yml, to see what is wrong.")
            )
    return len(samples)


def _post(node: Node, layout: Layout, problems: list[Problem]) -> bool:
    message = f"A test from {node.own.name}: the fleet's alerts arrive here."
    event = webhook.Event("test", uuid.uuid4().hex, message, time.time(), {"hosts": [node.own.name]})
    try:
        webhook.post(layout.url_file.read_text().strip(), event)
    except webhook.Undelivered as failure:
        problems.append(_undelivered(str(failure)))
        return False
    return True


def _unheard(node: Node, name: str, *, is_up: bool) -> Problem:
    peer = node.peers[name]
    cause = f"It does not hear the monitor of {name}, at {node.address_of(peer)}:{peer.port}."
    if is_up:
        return Problem(cause, "Run site.yml on both hosts.")
    return Problem(cause, f"Wake {name}, or let that port through its firewall and the tailnet's policy.")


def _undelivered(reason: str) -> Problem:
    remedy = "Check meshfleet_notify, and that this host can reach the receiver."
    return Problem(f"It could not post an event. {reason}", remedy)


def _ask(node: Node, path: str) -> str:
    return peers.request(LOOPBACK, node.own.port, path, timeout=30)
