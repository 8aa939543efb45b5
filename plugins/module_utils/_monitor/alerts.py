"""Which events to send, and which host sends them. Nothing here does any input or output.

The first member that is up is the sender. It looks at all the others, and decides. They look only at it,
and copy its records, so that the next one can carry on without telling anything twice.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from .._host.digests import digest
from .._host.webhook import TIMEOUT_SECONDS, Event
from . import findings, records
from .findings import Finding
from .node import Node
from .records import Record, Records
from .report import Report

# For an answer from a peer.
ASK_SECONDS = 4
# Each peer's report. None if the host is up and its service is not. A host that is silent is left out.
Answers = dict[str, "Report | None"]


@dataclass(frozen=True)
class Network:
    """What tells a host that has lost the others from one that has lost its own network."""

    is_connected: bool
    # The members that Tailscale's control server has lost too.
    offline: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class View:
    # This host's own report is among them.
    answers: Answers
    network: Network

    @property
    def reports(self) -> dict[str, Report]:
        return {name: report for name, report in self.answers.items() if report}


class Alerts:
    def __init__(self, node: Node, stored: Records) -> None:
        self._node, self._order = node, [member.name for member in node.members]
        self.records = self._of_members(stored)
        self.hears = node.own.name
        # When each record began to disagree with what is found.
        self._since: dict[str, float] = {}
        self._sender_since: float | None = None
        self._last_look = float("-inf")
        # The hosts about which this one may speak.
        self._trusted: set[str] = set()
        # That hosts are down, where no other host has seen it. These count only once they are delivered.
        self._unwitnessed: Records = {}

    def look(self, ask: Callable[[list[str]], Answers]) -> Answers:
        """Ask those that come before this host, and the others only if it may be the sender."""
        peers, heard = self._node.peers, self._order.index(self.hears)
        first = [name for name in self._order[: heard + 1] if name in peers]
        answers = ask(first)
        if not any(answers.values()):
            answers.update(ask([name for name in peers if name not in first]))
        return answers

    def step(self, view: View, *, now: float, time: float) -> None:
        """`now` counts seconds, also while the host sleeps. `time` is for the events."""
        own, reports = self._node.own.name, view.reports
        for report in reports.values():
            self.records = records.merge(self.records, self._of_members(report.records))
        self.hears = min(reports, key=self._order.index)
        before = self._order[: self._order.index(own)]
        # A peer may still hear a host that this one has lost.
        is_sender = self.hears == own and not any(
            report.hears in before for name, report in reports.items() if name != own
        )
        has_slept = now - self._last_look > 3 * (self._node.interval + 2 * ASK_SECONDS)
        self._last_look, self._unwitnessed = now, {}
        if has_slept or not is_sender:
            self._since, self._sender_since = {}, None
        if is_sender:
            self._sender_since = now if self._sender_since is None else self._sender_since
            self._decide(view, now, time)

    def due(self, now: float) -> tuple[str, Record] | None:
        """The record whose first untold event is to be sent now."""
        # The sender before this one needs a while to notice, and to finish a post.
        handover = 2 * self._node.interval + 2 * ASK_SECONDS + TIMEOUT_SECONDS if self._node.peers else 0
        is_fresh = now - self._last_look <= 2 * self._node.interval + 2 * ASK_SECONDS
        if self._sender_since is None or self._last_look - self._sender_since < handover or not is_fresh:
            return None
        waiting = [
            (key, record)
            for key, record in {**self.records, **self._unwitnessed}.items()
            if record.untold and self._trusted.issuperset(record.hosts)
        ]
        return min(waiting, key=lambda pair: pair[1].untold[0].time, default=None)

    def delivered(self, key: str, record: Record) -> None:
        self._unwitnessed.pop(key, None)
        self.records = records.merge(self.records, {key: record.after_telling()})

    def excuse(self, host: str) -> None:
        """It is being paused or removed, so its silence is no outage."""
        self._since.pop(_watched(host), None)
        record = self.records.get(_watched(host), Record([host]))
        # Twice round if it is off, since the sender may have turned it on and not been heard yet.
        self.records[_watched(host)] = (record if record.is_on else record.turned(None)).turned(None)

    def _decide(self, view: View, now: float, time: float) -> None:
        earlier, self._since = self._since, {}

        def has_lasted(key: str, *, is_bad: bool) -> bool:
            self._since[key] = earlier.get(key, now)
            return now - self._since[key] >= self._node.down_after / (1 if is_bad else 4)

        self._note_who_is_watched(view, has_lasted)
        self._trusted = {*view.answers, *self._believably_down(view)}
        found = {finding.key: finding for finding in self._findings(view)}
        for key, finding in found.items():
            record = self.records.get(key, Record(finding.hosts))
            if finding.is_bad not in (None, record.is_on) and has_lasted(key, is_bad=not record.is_on):
                turned = record.turned(_event(finding, record, time - (now - self._since[key])))
                if finding.kind == "host" and len(view.answers) == 1:
                    self._unwitnessed[key] = turned
                else:
                    self.records[key] = turned
                    del self._since[key]
        reporting = set(view.reports)
        for key, record in self.records.items():
            # Such as a model that has been removed.
            is_missing = record.is_on and key not in found and not key.startswith(("host ", "watched "))
            if is_missing and reporting.issuperset(record.hosts) and has_lasted(key, is_bad=True):
                self.records[key] = record.turned(None)

    def _note_who_is_watched(self, view: View, has_lasted: Callable[..., bool]) -> None:
        for name, report in view.reports.items():
            key = _watched(name)
            record = self.records.get(key, Record([name]))
            if report.is_paused:
                if record.is_on:
                    self.excuse(name)
            # Not at once, or a report from just before a host took its leave would undo that.
            elif not record.is_on and (not record.turns or has_lasted(key, is_bad=False)):
                self.records[key] = record.turned(None)

    def _findings(self, view: View) -> Iterable[Finding]:
        # Alone, a host cannot know that it is back.
        for name in view.answers if len(view.answers) > 1 else ():
            yield findings.of_host(name, is_up=True)
        for name in self._trusted - view.answers.keys():
            if self._is_expected(name):
                yield findings.of_host(name, is_up=False)
        yield from findings.of_reports(view.reports, self._node.disk_percent)

    def _believably_down(self, view: View) -> set[str]:
        """Of a fleet that is cut in two, only one part may report the other."""
        silent = self._node.peers.keys() - view.answers.keys()
        lost = {name for name in silent if self._is_expected(name) and not self._is_on(f"host {name}")}
        if len(view.answers) > len(lost) and (len(view.answers) > 1 or view.network.is_connected):
            return silent
        if not view.network.is_connected:
            return set()
        if len(view.answers) == len(lost):
            is_first = self._node.own.name == min({*view.answers, *lost}, key=self._order.index)
            if is_first or not self._node.own.tailnet:
                return silent
        return silent & view.network.offline

    def _is_expected(self, peer: str) -> bool:
        """Not before it has answered once: a firewall may be in the way."""
        return self._is_on(_watched(peer)) and not self._node.peers[peer].may_sleep

    def _is_on(self, key: str) -> bool:
        return key in self.records and self.records[key].is_on

    def _of_members(self, found: Records) -> Records:
        members = set(self._order)
        return {key: record for key, record in found.items() if members.issuperset(record.hosts)}


def troubles(found: Records) -> list[Record]:
    return [record for record in found.values() if record.is_on and record.message]


def _watched(host: str) -> str:
    return f"watched {host}"


def _event(finding: Finding, record: Record, began: float) -> Event:
    details = {"hosts": finding.hosts, **finding.details}
    # With the day, so that a fleet that is set up anew does not repeat its ids.
    identity = digest([finding.key, record.turns, began // 86400])
    return Event(finding.event, identity, finding.message, began, details)
