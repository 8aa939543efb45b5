"""Spreading a submission's points over Ray, and seeing each to its end whatever becomes of the nodes."""

from __future__ import annotations

import secrets
import time
from collections import deque
from dataclasses import replace
from typing import Any

from ...._host.problem import Problem
from ... import cancellations, commits, pool, summary
from ...claims import claim
from ...point_folder import INTERRUPTED, Start
from ...points import Point
from ...submissions import Submission, later_than
from ...workspace import Workspace
from .events import Chunk, Ended, Event, Evicted, Logged, Running
from .fleet import Fleet, NoAnswer, NodeFault
from .nodes import Nodes, Visit
from .offers import Offer
from .receiving import Attempt, Task
from .seats import Seats

# What a task of quick points should take, and the most that it gets.
BATCH_SECONDS, MOST_POINTS = 0.4, 100
POLL_SECONDS = 0.5
# How long a new driver waits for a node that may have a point's result, as after a reboot of the head.
RETURN_SECONDS = 45
# A task that has not begun by then is waiting for room.
QUEUED_SECONDS = 2
MOST_FAULTS = 5


def drive(submission: Submission) -> None:
    """It exits with 0 once the submission is over. Otherwise the scheduler starts it again."""

    def cancelled() -> bool:
        # Whoever submitted need not wait with us.
        submission.mark("ready")
        return submission.is_cancelled()

    # Now, since an upgrade may replace the file during the wait, and the nodes need the code that runs here.
    code, seats = submission.folder.driver.read_bytes(), Seats(cancelled)
    with pool.turn(submission.folder, submission.job, cancelled), seats.seat():
        with seats.connecting():
            if submission.is_cancelled() or _was_done_for_us(submission):
                return
            fleet = Fleet(submission.folder, submission.job, code)
        try:
            Driver(submission, fleet).drive()
        except Problem as problem:
            submission.fail(problem)
        except fleet.ray.exceptions.RayError:
            raise
        except Exception as error:
            # A Ray that is going down may raise anything, so only a fault that comes back ends the job.
            if submission.count("faults") >= MOST_FAULTS:
                submission.fail(
                    Problem(f"Its driver has failed: {error!r}.", "Mend that, and run batch.yml.")
                )
            raise
        finally:
            fleet.is_closed = True


def _was_done_for_us(submission: Submission) -> bool:
    """By the driver before this one."""
    points = (submission.folder.point(submission.job, name) for name in submission.points())
    is_done = not submission.has("prepared") and not any(
        submission.policy.next_start(point, point.state()) for point in points
    )
    if is_done:
        submission.mark("ready")
    return is_done


def recall(submission: Submission) -> None:
    """Stop the points that a dead driver has left."""
    fleet = Fleet(submission.folder, submission.job, submission.folder.driver.read_bytes())
    Nodes(submission, fleet).ask_all("stop", 100)


class Driver:
    def __init__(self, submission: Submission, fleet: Fleet) -> None:
        self._submission, self._folder, self._job = submission, submission.folder, submission.job
        self._fleet, self._nodes, self._policy = fleet, Nodes(submission, fleet), submission.policy
        self._queue = deque(submission.points())
        # The rules for each point that is ours to run.
        self._policies = dict.fromkeys(self._queue, self._policy)
        self._latest = submission
        self._cancelled: frozenset[str] = frozenset()
        # By their streams.
        self._tasks: dict[Any, Task] = {}
        # Points that a host may still have: by name, that host and the time until which it is waited for.
        self._parked: dict[str, tuple[str, float]] = {}
        # Attempts that did not succeed and have been stored. A node may list one until it has discarded it.
        self._stored: set[tuple[str, str]] = set()
        self._discards: list[Any] = []
        self._batch_size, self._next_poll = 1, 0.0
        self._returns_until = time.monotonic() + (RETURN_SECONDS if submission.has("prepared") else 0)
        self._visited: set[str] = set()
        # The nodes that took points at the last poll.
        self._hosts: dict[str, Offer] = {}

    def drive(self) -> None:
        try:
            for visit in self._nodes.visit_all():
                self._attach_to_survivors(visit)
            self._submission.mark("ready")
            while self._queue or self._tasks or self._parked:
                if time.monotonic() >= self._next_poll:
                    self._poll()
                # Twice the slots, so that none idles while its next point travels.
                window = self._job.parallel or 2 * self._nodes.capacity
                while self._queue and self._hosts and len(self._tasks) < window:
                    self._dispatch(min(self._batch_size, 1 + len(self._queue) // window))
                if not self._tasks and (self._queue or self._parked):
                    time.sleep(POLL_SECONDS)
                for stream in self._fleet.ray.wait(list(self._tasks), timeout=POLL_SECONDS)[0]:
                    self._receive(stream)
        finally:
            self._fleet.ray.wait(self._discards, num_returns=len(self._discards), timeout=10)
            if self._submission.is_cancelled():
                self._nodes.ask_all("stop", 60)
            self._nodes.ask_all("remove_if_empty", 10)

    def _dispatch(self, count: int) -> None:
        key, attempts = f"{self._policy.token}-{secrets.token_hex(4)}", {}
        sent: list[tuple[Point, Start]] = []
        while self._queue and len(sent) < count:
            work = self._workspace(name := self._queue.popleft())
            policy = self._policies.get(name, self._policy)
            if not self._may_have_a_result(work) and (claimed := claim(self._folder, work, policy)):
                start = replace(claimed.start, task=key)
                work.point.mark_started(start)
                attempts[name] = Attempt(work, claimed.lock, start, claimed.recipe.files)
                sent.append((claimed.recipe.point, start))
                # It may be what brings its nodes down, so no other goes after it.
                count = 0 if start.losses else count
        if sent:
            self._tasks[self._fleet.run(self._hosts, sent)] = Task(key, attempts, time.monotonic())

    def _may_have_a_result(self, work: Workspace) -> bool:
        """Park the point if it was on a node that has yet to come back."""
        if time.monotonic() > self._returns_until or work.point.state() != INTERRUPTED:
            return False
        if (host := work.point.start().host) and host not in self._visited:
            self._parked[work.point.name] = (host, self._returns_until)
        return work.point.name in self._parked

    def _receive(self, stream: Any) -> None:
        task = self._tasks[stream]
        try:
            events: list[Event] = self._fleet.get(next(stream), task.node_id)
        except StopIteration:
            self._finish(stream)
        except NoAnswer as error:
            print(f"{next(iter(task.attempts), 'A task')} on {task.host or 'Ray'}: {error}", flush=True)
            self._fail(stream, leave_out=isinstance(error, NodeFault))
        else:
            self._handle(task, events)

    def _handle(self, task: Task, events: list[Event]) -> None:
        ended = []
        for event in events:
            if isinstance(event, Running):
                task.note_running(event)
            elif isinstance(event, Logged):
                task.add_to_log(event)
            elif isinstance(event, Evicted):
                task.attempts[event.name].is_evicted = True
            elif isinstance(event, Chunk):
                task.add_to_archive(event, self._folder.own)
            elif isinstance(event, Ended):
                ended.append((task.store(event), event.code))
            else:
                self._batch_size = max(1, min(MOST_POINTS, int(BATCH_SECONDS / event.seconds_a_point)))
                for name in reversed(event.names):
                    self._let_go(task.attempts.pop(name), None)
        commits.mark_ended(
            [(one.work.point, code) for one, code in ended if code is not None and not one.is_stale]
        )
        for attempt, code in ended:
            if code != 0 or attempt.is_stale:
                self._stored.add((task.key, attempt.work.point.name))
            self._let_go(attempt, code)

    def _let_go(self, attempt: Attempt, code: int | None) -> None:
        """No code means that the attempt was lost, or never began."""
        if not attempt.is_stale:
            summary.note_end(attempt.work.point, code)
        attempt.lock.release()
        name, start = attempt.work.point.name, attempt.start
        if attempt.is_stale or code == 0 or not (policy := self._policies.get(name)):
            return
        if name in self._cancelled or self._submission.is_cancelled():
            return
        # What an earlier submission left has yet to have its turn in this one.
        if start.submission != policy.token or policy.tries_again(start, code):
            self._queue.appendleft(name)
        elif code is None:
            print(f"{name} has lost its node {start.losses + 1} times, and is not tried again.", flush=True)

    def _finish(self, stream: Any) -> None:
        task = self._tasks.pop(stream)
        task.close()
        for attempt in reversed(task.attempts.values()):
            self._let_go(attempt, None)
        if task.stored and task.node_id not in self._fleet.dead:
            self._nodes.note_that_it_works(task.node_id)
            self._discards.append(
                self._fleet.tell(task.host, "discard", [(task.key, n) for n in task.stored])
            )

    def _fail(self, stream: Any, *, leave_out: bool) -> None:
        """Its worker has died, or could not do its work. The point may run on, so its node is asked first."""
        task = self._tasks[stream]
        # If it is this driver that is cut off, it ends here, and the points are not to blame.
        self._fleet.look()
        if not task.host and task.attempts and not self._submission.is_cancelled():
            # It counts as a loss, or a fault of Ray's would keep the point circling.
            task.note_running(Running(next(iter(task.attempts)), "Ray", ""))
            for host in list(self._nodes.usable):
                self._nodes.visit_again(host, leave_out=True)
        elif task.node_id not in self._fleet.dead:
            for name, attempt in [*task.attempts.items()]:
                if not attempt.is_stale and self._policy.tries_again(attempt.start, None):
                    task.attempts.pop(name).lock.release()
                    self._parked[name] = (task.host, time.monotonic() + RETURN_SECONDS)
            self._nodes.visit_again(task.host, leave_out=leave_out)
        # Before any further point is sent to a node that has been left out.
        self._next_poll = 0
        self._finish(stream)

    def _poll(self) -> None:
        now, before = time.monotonic(), self._hosts
        self._next_poll = now + POLL_SECONDS
        for visit in self._nodes.poll():
            self._attach_to_survivors(visit)
        self._hosts = self._nodes.unpaused
        have_changed = before != self._hosts
        for stream, task in [*self._tasks.items()]:
            if task.node_id in self._fleet.dead:
                print(f"{task.host} is lost, with {', '.join(task.attempts) or 'no point'}.", flush=True)
                self._withdraw(stream)
            elif not task.node_id and have_changed:
                task.withdraw_at = task.sent_at + QUEUED_SECONDS
            if stream in self._tasks and not task.node_id and now >= task.withdraw_at:
                # It may be waiting for the very node that has gone, and is not offered to a new one.
                self._withdraw(stream)
        gone = self._visited - self._fleet.alive.keys()
        self._unpark([name for name, (host, until) in self._parked.items() if now > until or host in gone])
        self._discards = self._fleet.ray.wait(self._discards, num_returns=len(self._discards), timeout=0)[1]
        self._submission.say_why_it_waits(
            self._nodes.why_none_takes_points() if self._queue or not self._tasks else ""
        )
        if self._submission.is_cancelled():
            self._cancel()
        else:
            self._stop_cancelled_points()
            self._take_on_later_submissions()

    def _stop_cancelled_points(self) -> None:
        before, self._cancelled = self._cancelled, cancellations.read(self._folder).points
        if self._cancelled - before:
            self._queue = deque(name for name in self._queue if name not in self._cancelled)
        for stream, task in [*self._tasks.items()] if self._cancelled else ():
            runs = [(task.key, name) for name in task.attempts if name in self._cancelled]
            if runs and not task.node_id:
                self._withdraw(stream)
            elif runs and (not task.stopping or self._fleet.ray.wait([task.stopping], timeout=0)[0]):
                task.stopping = self._fleet.tell(task.host, "stop", runs)

    def _take_on_later_submissions(self) -> None:
        """Their drivers wait for this one, and a retried point should not. They then find the work done."""
        for later in later_than(self._latest):
            if later.job == self._job and self._folder.locks.is_held(later.token):
                # It is still being made, and its points may still count as cancelled.
                if not self._folder.ticket(later.token).exists():
                    return
                self._cancelled = cancellations.read(self._folder).points
                self._policies.update(dict.fromkeys(later.points(), later.policy))
                queued = set(self._queue)
                self._queue.extend(name for name in later.points() if name not in queued)
            elif self._folder.locks.is_held("the job"):
                return
            self._latest = later

    def _withdraw(self, stream: Any) -> None:
        self._fleet.cancel(stream)
        if not self._tasks[stream].node_id:
            # In case it had just begun.
            for host in self._nodes.usable:
                self._nodes.visit_again(host, 5)
        self._finish(stream)

    def _cancel(self) -> None:
        self._queue.clear()
        self._parked.clear()
        for stream in [stream for stream, task in self._tasks.items() if not task.node_id]:
            self._withdraw(stream)
        self._nodes.ask_all("stop", 60)

    def _attach_to_survivors(self, visit: Visit) -> None:
        """What a node has from an earlier driver, or from before it was lost."""
        if visit.survivors is None:
            return
        node, obsolete = visit.node, []
        followed = {task.key for task in self._tasks.values()}
        for run in [run for run in visit.survivors if run[0] not in followed]:
            (key, name), is_running = run, visit.survivors[run]
            work = self._workspace(name)
            start = work.point.start()
            is_latest = (start.task or start.submission) == key
            if (
                not work.point.path.is_dir()
                or run in self._stored
                or (is_latest and work.point.exit_code() is not None)
            ):
                obsolete.append(run)
            elif lock := work.point.locks.take(name if is_latest else f"{key}/{name}"):
                if is_running and not is_latest:
                    self._discards.append(self._fleet.tell(node.host, "stop", [run]))
                stream = self._fleet.collect(node, key, name, is_running=is_running and is_latest)
                attempts = {name: Attempt(work, lock, start, is_stale=not is_latest)}
                self._tasks[stream] = Task(key, attempts, time.monotonic(), node.host, node.node_id)
        if obsolete:
            self._discards.append(self._fleet.tell(node.host, "discard", obsolete))
        self._visited.add(node.host)
        self._unpark([name for name, (host, _) in self._parked.items() if host == node.host])

    def _unpark(self, names: list[str]) -> None:
        for name in names:
            del self._parked[name]
        self._queue.extendleft(names)

    def _workspace(self, name: str) -> Workspace:
        return Workspace(self._folder.point(self._job, name), self._job, self._folder.inputs)
