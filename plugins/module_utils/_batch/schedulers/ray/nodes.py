"""Which of Ray's nodes are ready for a job. Each is prepared as it joins, while the others work."""

from __future__ import annotations

import math
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field

from ...._host.problem import Problem
from ... import upstream
from ...submissions import Submission
from .fleet import Fleet, NoAnswer
from .offers import Offer
from .sending import send
from .spool import Run

MOST_THREADS = 32
# Before a node that was left out is tried again.
FIRST_PAUSE, LONGEST_PAUSE = 15.0, 900.0
# With nobody to read a refusal, it waits this long for a better node. They may all be booting.
PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Visit:
    node: Offer
    # As Spool.survivors gives them. None if it did not answer.
    survivors: dict[Run, bool] | None
    obstacle: Problem | None = None


@dataclass
class _Schedule:
    # When to visit it next.
    due: float = 0
    pause: float = FIRST_PAUSE
    warned: set[str] = field(default_factory=set)


class Nodes:
    def __init__(self, submission: Submission, fleet: Fleet) -> None:
        self._submission, self._job, self._fleet = submission, submission.job, fleet
        self._needs = upstream.snapshot_name(submission.folder) if self._job.upstream else ""
        # By host.
        self.usable: dict[str, Offer] = {}
        self._obstacles: dict[str, Problem] = {}
        self._visiting: dict[str, Future[Visit]] = {}
        # By the node's id.
        self._schedules: dict[str, _Schedule] = {}
        self._threads, self._began = ThreadPoolExecutor(MOST_THREADS), time.monotonic()

    @property
    def unpaused(self) -> dict[str, Offer]:
        """Those of the usable nodes that take points."""
        alive = self._fleet.alive
        return {host: node for host, node in self.usable.items() if not alive.get(host, node).is_paused}

    @property
    def capacity(self) -> int:
        return sum(node.room(self._job) for node in self.unpaused.values())

    def why_none_takes_points(self) -> str:
        if self.unpaused:
            return ""
        if self.usable:
            return f"{' and '.join(sorted(self.usable))} {'is' if len(self.usable) == 1 else 'are'} paused"
        return "no Ray node that can run it is up"

    def visit_all(self) -> list[Visit]:
        """At first, so that what is wrong on any node is reported before a point runs."""
        self._begin_visits()
        while wait(self._visiting.values(), timeout=1).not_done and not self._submission.is_cancelled():
            continue
        return self.poll()

    def poll(self) -> list[Visit]:
        """The visits that have ended since the last call."""
        ended = [self._visiting.pop(host).result() for host, one in [*self._visiting.items()] if one.done()]
        for visit in ended:
            self._note(visit)
        self.usable = {
            host: node for host, node in self.usable.items() if node.node_id not in self._fleet.dead
        }
        self._refuse_if_hopeless()
        self._begin_visits()
        return ended

    def visit_again(self, host: str, seconds: float = 0, *, leave_out: bool = False) -> None:
        if (node := self._fleet.alive.get(host)) and (schedule := self._schedules.get(node.node_id)):
            if not leave_out:
                schedule.due = min(schedule.due, time.monotonic() + seconds)
            elif host in self.usable:
                del self.usable[host]
                self._postpone(schedule)

    def note_that_it_works(self, node_id: str) -> None:
        if schedule := self._schedules.get(node_id):
            schedule.pause = FIRST_PAUSE

    def ask_all(self, method: str, seconds: float) -> None:
        """A node that does not answer is passed over."""
        nodes = self._fleet.alive.values()
        wait([self._threads.submit(self._fleet.ask, node, method, seconds=seconds) for node in nodes])

    def _begin_visits(self) -> None:
        for host, node in self._fleet.alive.items():
            schedule = self._schedules.setdefault(node.node_id, _Schedule())
            if host not in self._visiting and schedule.due <= time.monotonic():
                schedule.due = math.inf
                self._visiting[host] = self._threads.submit(self._visit, node, self.usable.get(host) == node)

    def _visit(self, node: Offer, is_ready: bool) -> Visit:
        try:
            obstacle = self._prepare(node) if node.room(self._job) and not is_ready else None
            return Visit(node, self._fleet.ask(node, "survivors"), obstacle)
        except NoAnswer as error:
            return Visit(node, None, Problem(f"{node.host} does not answer. {error}", "Run verify.yml."))

    def _prepare(self, node: Offer) -> Problem | None:
        folder = self._submission.folder
        send(self._fleet, node, self._job.inputs, folder.inputs / self._job.inputs, scratch=folder.own)
        if self._needs:
            send(self._fleet, node, self._needs, folder.needs, scratch=folder.own)
        # It may have large packages to install.
        arguments = (self._submission.example, node.host, self._needs)
        obstacle: Problem | None = self._fleet.ask(node, "obstacle", *arguments, seconds=math.inf)
        return obstacle

    def _note(self, visit: Visit) -> None:
        node, schedule = visit.node, self._schedules[visit.node.node_id]
        if not visit.obstacle:
            self._obstacles.pop(node.host, None)
            if node.room(self._job):
                self.usable[node.host] = node
                self._submission.mark("prepared")
            return
        self.usable.pop(node.host, None)
        self._postpone(schedule)
        if node.room(self._job) and node.node_id not in self._fleet.dead:
            self._obstacles[node.host] = visit.obstacle
        if visit.obstacle.cause not in schedule.warned:
            schedule.warned.add(visit.obstacle.cause)
            self._submission.warn(f"{node.host} is left out. {visit.obstacle.cause}")

    def _postpone(self, schedule: _Schedule) -> None:
        schedule.due = time.monotonic() + schedule.pause
        schedule.pause = min(LONGEST_PAUSE, 2 * schedule.pause)

    def _refuse_if_hopeless(self) -> None:
        """Once a node has been ready for the job, it is worth waiting for."""
        submission = self._submission
        if not self._obstacles or self._visiting or submission.has("prepared"):
            return
        if submission.has("attended") or time.monotonic() - self._began > PATIENCE_SECONDS:
            raise next(iter(self._obstacles.values()))
