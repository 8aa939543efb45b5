"""Spreading a submission's points over Ray, and bringing their output back."""

from __future__ import annotations

import time
from collections import deque
from dataclasses import dataclass
from typing import IO, Any

from ...._host.problem import Problem
from ... import archives, disk, pool
from ...locks import Lock
from ...point_folder import LOG, PointFolder
from ...submissions import Submission
from ...workspace import Workspace
from . import spool
from .fleet import Fleet
from .seats import Seats

# How long points wait for a node that can run them to come back.
NO_NODES_SECONDS = 300


@dataclass
class Attempt:
    """A point that has been handed to Ray."""

    point: PointFolder
    lock: Lock
    token: str
    archive: IO[bytes]
    # Whether the point has been staged or run anew since, so that this is only an earlier one.
    is_stale: bool = False
    host: str = ""
    has_logged: bool = False


def drive(submission: Submission) -> None:
    def cancelled() -> bool:
        # Whoever submitted need not wait with us.
        submission.mark("ready")
        return submission.is_cancelled()

    # Now, since an upgrade may replace the file during the wait, and the nodes need the code that runs here.
    code, seats = submission.folder.driver.read_bytes(), Seats(cancelled)
    with pool.turn(submission.folder, submission.job, cancelled), seats.seat():
        with seats.connecting():
            if submission.is_cancelled():
                return
            driver = Driver(submission, Fleet(submission, code))
        driver.drive()


class Driver:
    def __init__(self, submission: Submission, fleet: Fleet) -> None:
        self._submission, self._folder, self._job = submission, submission.folder, submission.job
        self._fleet = fleet
        self._attempts: dict[Any, Attempt] = {}
        self._discards: list[Any] = []
        self._no_nodes_since: float | None = None
        self._next_check = 0.0

    def drive(self) -> None:
        try:
            self._fleet.prepare()
            self._submission.mark("ready")
            self._attach_to_survivors()
            self._run(deque(self._submission.points()))
        finally:
            self._clean_up()

    def _attach_to_survivors(self) -> None:
        for host, survivors in self._fleet.ask(list(self._fleet.hosts()), "survivors").items():
            for (token, name), is_running in survivors.items():
                point = self._folder.point(self._job, name)
                is_latest = point.start().submission == token
                if not point.path.is_dir() or (is_latest and point.exit_code() is not None):
                    self._discards.append(self._fleet.tell(host, "discard", token, name))
                elif lock := point.locks.take(name if is_latest else f"{token}/{name}"):
                    attempt = Attempt(point, lock, token, spool.buffer(self._folder.own), not is_latest)
                    self._attempts[self._fleet.collect(host, token, name, is_running=is_running)] = attempt

    def _run(self, names: deque[str]) -> None:
        # Twice the slots, so that none idles while its next point travels.
        window = self._job.parallel or 2 * self._fleet.capacity
        attached = {attempt.point.name for attempt in self._attempts.values() if not attempt.is_stale}
        due, names = attached.intersection(names), deque(name for name in names if name not in attached)
        while names or self._attempts:
            if self._submission.is_cancelled():
                names.clear()
                due.clear()
                self._cancel()
            while names and len(self._attempts) < window:
                self._dispatch(names.popleft())
            for stream in self._fleet.ray.wait(list(self._attempts), timeout=1)[0]:
                ended = self._receive(stream)
                # What an earlier driver left gets its turn now, in case it was only interrupted.
                if ended and not ended.is_stale and ended.point.name in due:
                    due.remove(ended.point.name)
                    names.append(ended.point.name)
            self._check_nodes()

    def _dispatch(self, name: str) -> None:
        point, token = self._folder.point(self._job, name), self._submission.token
        work = Workspace(point, self._job, self._folder.inputs)
        if claimed := pool.claim(work, token, retry_failed=self._submission.retry_failed):
            point.mark_started(token)
            attempt = Attempt(point, claimed[1], token, spool.buffer(self._folder.own))
            self._attempts[self._fleet.run(claimed[0])] = attempt

    def _receive(self, stream: Any) -> Attempt | None:
        """Take a stream's next item, and return its attempt if that was the last."""
        attempt = self._attempts[stream]
        try:
            item = self._fleet.ray.get(next(stream))
        except (self._fleet.ray.exceptions.RayError, StopIteration) as error:
            print(f"{attempt.point.name}: {' '.join(str(error).split())[-300:]}", flush=True)
            return self._finish(stream)
        if isinstance(item, bytes):
            attempt.archive.write(item)
        elif isinstance(item, str):
            attempt.host = item
            if not attempt.is_stale:
                attempt.point.mark_started(attempt.token, item)
        elif isinstance(item, spool.Logged):
            self._log(attempt, item.text)
        else:
            self._store(attempt, item)
            return self._finish(stream)
        return None

    def _log(self, attempt: Attempt, text: bytes) -> None:
        if not attempt.is_stale:
            # A stream begins with the log's first byte, whatever an earlier driver has had.
            with (attempt.point.path / LOG).open("ab" if attempt.has_logged else "wb") as log:
                log.write(text)
            attempt.has_logged = True

    def _store(self, attempt: Attempt, ended: spool.Ended) -> None:
        point = attempt.point
        if attempt.is_stale:
            archives.unpack(attempt.archive, point.new_attempt())
        else:
            self._replace_contents(point, attempt.archive, ended.unchanged)
            if ended.code is not None:
                point.mark_ended(ended.code)
        self._discards.append(self._fleet.tell(attempt.host, "discard", attempt.token, point.name))

    def _replace_contents(self, point: PointFolder, archive: IO[bytes], unchanged: list[str]) -> None:
        """The folder becomes what the node's was, as if the point had run here."""
        record = point.record()
        work = Workspace(point, self._job, self._folder.inputs).as_recorded(record)
        if not work.is_as_staged(work.read(record.get("names", ())), but=[LOG]):
            # An earlier driver died while it stored this, or the user has put something here.
            work.set_aside()
        for name in work.contents():
            disk.remove(point.path / name)
        archives.unpack(archive, point.path)
        work.tree.link(unchanged)

    def _finish(self, stream: Any) -> Attempt:
        attempt = self._attempts.pop(stream)
        attempt.archive.close()
        attempt.lock.release()
        return attempt

    def _cancel(self) -> None:
        for stream, attempt in self._attempts.items():
            if not attempt.host:
                self._fleet.ray.cancel(stream)
        self._fleet.stop_points()

    def _check_nodes(self) -> None:
        now = time.monotonic()
        if now < self._next_check:
            return
        self._next_check = now + 5
        self._discards = self._fleet.ray.wait(self._discards, num_returns=len(self._discards), timeout=0)[1]
        self._no_nodes_since = (self._no_nodes_since or now) if self._fleet.has_no_nodes() else None
        if self._no_nodes_since and now - self._no_nodes_since > NO_NODES_SECONDS:
            raise Problem(
                f"Every Ray node that can run job {self._job.name} has left.", "Wake them, and run batch.yml."
            )

    def _clean_up(self) -> None:
        self._fleet.ray.wait(self._discards, num_returns=len(self._discards), timeout=30)
        self._fleet.ask(list(self._fleet.hosts()), "remove_if_empty")
