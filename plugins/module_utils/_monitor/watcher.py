"""Runs the alerts. One thread looks and another posts, so that a dead receiver delays nothing."""

from __future__ import annotations

import contextlib
import threading
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import NoReturn

from .._compute import load
from .._host import pause, stored, webhook
from .._host.access import Access
from .._host.host import Host
from .._host.problem import Problem
from .._llm import published as llm
from .._roce import published as roce
from . import peers, records
from .alerts import Alerts, Network, View
from .layout import VERSION
from .node import Node
from .records import Records
from .report import Report

FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 5, 300


class Watcher:
    def __init__(self, host: Host, node: Node, records_file: Path) -> None:
        self._host, self._node, self._file = host, node, records_file
        self._lock = threading.Lock()
        self._saved = self._load()
        self._alerts = Alerts(node, self._saved)
        self._own = self._look_here()
        self._delivery_error: str | None = None

    def report(self) -> Report:
        with self._lock:
            known = dict(self._alerts.records)
        return replace(
            self._own, hears=self._alerts.hears, records=known, delivery_error=self._delivery_error
        )

    def excuse(self, name: str) -> None:
        with self._lock:
            self._alerts.excuse(name)
            self._save()

    def watch(self) -> NoReturn:
        node = self._node
        while True:
            self._own = self._look_here()
            answers = self._alerts.look(lambda names: peers.ask(node, names))
            may_be_cut_off = len(answers) < len(node.peers) and self._alerts.hears == node.own.name
            network = peers.own_network(self._host, node) if may_be_cut_off else Network(False)
            with self._lock:
                view = View({**answers, node.own.name: self._own}, network)
                self._alerts.step(view, now=_now(), time=time.time())
                self._save()
            time.sleep(node.interval)

    def announce_pauses(self) -> NoReturn:
        """At once, since a laptop is often closed right after its pause."""
        was_paused = False
        while True:
            is_paused = pause.is_paused()
            if is_paused and not was_paused:
                peers.take_leave(self._node)
            was_paused = is_paused
            time.sleep(1)

    def post(self, url: str) -> NoReturn:
        retry_seconds = FIRST_RETRY_SECONDS
        while True:
            # Slack takes one message a second.
            time.sleep(1)
            with self._lock:
                due = self._alerts.due(_now())
            if not due:
                self._delivery_error, retry_seconds = None, FIRST_RETRY_SECONDS
                continue
            event = due[1].untold[0]
            try:
                webhook.post(url, event)
            except webhook.Undelivered as failure:
                # A refusal too: the event waits for a corrected URL.
                self._delivery_error, seconds = str(failure), max(retry_seconds, failure.retry_after)
                print(f"Not sent, and tried again in {seconds:g} s: {event.message} {failure}", flush=True)
                time.sleep(seconds)
                retry_seconds = min(2 * retry_seconds, LAST_RETRY_SECONDS)
            else:
                with self._lock:
                    self._alerts.delivered(*due)
                    self._save()
                self._delivery_error, retry_seconds = None, FIRST_RETRY_SECONDS
                print(f"Sent: {event.message}", flush=True)

    def _look_here(self) -> Report:
        name = self._node.own.name
        report = Report(name, name, pause.is_paused(), load.disks(self._host))
        # Another subject's damaged file is for its own status to report, and must not end the other alerts.
        with contextlib.suppress(OSError, Problem):
            report = replace(report, cables=roce.cables(self._host))
        with contextlib.suppress(OSError, Problem):
            report = replace(report, models={model.name: model.phase for model in llm.models()})
        return report

    def _load(self) -> Records:
        try:
            return records.from_stored(stored.load(self._file, version=VERSION).get("records", {}))
        except Problem as problem:
            print(f"{problem.cause} Its records come from the other hosts.", flush=True)
            return {}

    def _save(self) -> None:
        if self._alerts.records != self._saved:
            document = {"records": {key: asdict(record) for key, record in self._alerts.records.items()}}
            # The disk may be full. The next look tries again, and the other hosts have a copy.
            with contextlib.suppress(OSError):
                stored.write_atomically(
                    self._file, stored.dump(document, version=VERSION).encode(), Access(0o600)
                )
                self._saved = dict(self._alerts.records)


def _now() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)
