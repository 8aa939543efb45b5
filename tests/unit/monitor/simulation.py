"""A fleet of real `Alerts`, with a made-up network, clock and receiver."""

import json
from dataclasses import asdict

from ansible_collections.meshfleet.compute.plugins.module_utils._compute.contract import Disk
from ansible_collections.meshfleet.compute.plugins.module_utils._monitor import records
from ansible_collections.meshfleet.compute.plugins.module_utils._monitor.alerts import Alerts, Network, View
from ansible_collections.meshfleet.compute.plugins.module_utils._monitor.node import Member, Node
from ansible_collections.meshfleet.compute.plugins.module_utils._monitor.report import Report

DOWN_AFTER, TICK = 120, 10
# Long enough for any trouble to be told.
SETTLED = DOWN_AFTER + 80


class Fleet:
    def __init__(self, names, *, tailnet=True, may_sleep=()):
        members = [
            Member(name, 1, f"100.64.0.{n}" if tailnet else None, f"10.0.0.{n}", name in may_sleep)
            for n, name in enumerate(names, 1)
        ]
        self.nodes = {one.name: Node(one, members, DOWN_AFTER, 90, False) for one in members}
        self.alerts = {name: Alerts(node, {}) for name, node in self.nodes.items()}
        self.now, self.events, self.receiver_is_up = 0, [], True
        # Hosts that are off or asleep, that run without a way to the others, and whose service is stopped.
        self.down, self.cut_off, self.stopped = set(), set(), set()
        # Those that are cut off and know it, and those without a way to the receiver.
        self.disconnected, self.offline = set(), set()
        self.paused, self.broken_links = set(), set()
        self.used, self.models, self.cables = {}, {}, {}
        self.run(60)

    @property
    def told(self):
        return [(event.kind, *event.details["hosts"]) for event in self.events]

    def restart(self, name):
        stored = json.dumps({key: asdict(record) for key, record in self.alerts[name].records.items()})
        self.alerts[name] = Alerts(self.nodes[name], records.from_stored(json.loads(stored)))

    def take_leave(self, name):
        for other in self.nodes.keys() - self.down - {name}:
            self.alerts[other].excuse(name)

    def run(self, seconds=SETTLED):
        for _ in range(seconds // TICK):
            self.now += TICK
            for name in self.nodes:
                if name not in self.down | self.stopped:
                    self._tick(name)
        return self.told

    def _tick(self, name):
        alerts = self.alerts[name]
        answers = alerts.look(lambda names: self._ask(name, names))
        lost = self.down | self.disconnected if self.nodes[name].own.tailnet else set()
        view = View({**answers, name: self._report(name)}, Network(name not in self.disconnected, lost))
        alerts.step(view, now=self.now, time=self.now)
        while self.receiver_is_up and name not in self.offline and (due := alerts.due(self.now)):
            self.events.append(due[1].untold[0])
            alerts.delivered(*due)

    def _ask(self, asker, names):
        apart = self.down | self.cut_off | self.disconnected
        return {
            name: None if name in self.stopped else self._report(name)
            for name in names
            if not apart & {asker, name} and frozenset((asker, name)) not in self.broken_links
        }

    def _report(self, name):
        alerts, disks = self.alerts[name], [Disk("/", 100, 100 - self.used.get(name, 50))]
        own = (name in self.paused, disks, self.cables.get(name, []), self.models.get(name, {}))
        return Report(name, alerts.hears, *own, dict(alerts.records))
