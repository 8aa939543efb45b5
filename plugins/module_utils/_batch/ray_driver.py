"""Spreading a submission's points over Ray, and bringing their output back."""

from __future__ import annotations

import time
from collections import deque
from dataclasses import dataclass, replace
from typing import IO, Any

from .._host.problem import Problem
from . import archives, disk, pool, ray_seats, ray_spool
from .locks import Lock
from .point_folder import LOG, PointFolder
from .ray_fleet import Fleet
from .submissions import Submission
from .workspace import Workspace

# How long points wait for a node that can run them to come back.
DESERTED_SECONDS = 300


@dataclass
class Flight:
    """A point that is with Ray."""

    point: PointFolder
    lock: Lock
    token: str
    archive: IO[bytes]
    # Whether the point has been staged or run anew since, so that this is only an earlier attempt.
    is_stale: bool = False
    host: str = ""
    has_logged: bool = False


def drive(submission: Submission) -> None:
    def cancelled() -> bool:
        # Whoever submitted need not wait with us.
        submission.mark("ready")
        return submission.has("cancelled")

    seats = ray_seats.Seats(cancelled)
    with pool.turn(submission.folder, submission.job, cancelled), seats.seat():
        with seats.connecting():
            if submission.has("cancelled"):
                return
            driver = Driver(submission)
        driver.drive()


class Driver:
    def __init__(self, submission: Submission) -> None:
        self._submission, self._folder, self._job = submission, submission.folder, submission.job
        self._fleet = Fleet(submission)
        self._flights: dict[Any, Flight] = {}
        self._discards: list[Any] = []
        self._deserted_since: float | None = None
        self._next_look = 0.0

    def drive(self) -> None:
        try:
            self._fleet.prepare()
            self._submission.mark("ready")
            self._attach_to_kept()
            self._run(deque(self._submission.points()))
        finally:
            self._tidy()

    def recall(self) -> None:
        """Stop the points that a dead driver left running."""
        self._fleet.ask(list(self._fleet.hosts()), "stop")

    def _attach_to_kept(self) -> None:
        for host, kept in self._fleet.ask(list(self._fleet.hosts()), "survivors").items():
            for (token, name), is_running in kept.items():
                point = self._folder.point(self._job, name)
                is_latest = point.start().submission == token
                if not point.path.is_dir() or (is_latest and point.exit_code() is not None):
                    self._discards.append(self._fleet.tell(host, "discard", token, name))
                elif lock := point.locks.take(name if is_latest else f"{token}/{name}"):
                    flight = Flight(point, lock, token, ray_spool.buffer(self._folder.own), not is_latest)
                    self._flights[self._fleet.collect(host, token, name, is_running=is_running)] = flight

    def _run(self, names: deque[str]) -> None:
        # Twice the slots, so that none idles while its next point travels.
        window = self._job.parallel or 2 * self._fleet.capacity
        attached = {flight.point.name for flight in self._flights.values() if not flight.is_stale}
        due, names = attached.intersection(names), deque(name for name in names if name not in attached)
        while names or self._flights:
            if self._submission.has("cancelled"):
                names.clear()
                due.clear()
                self._call_back()
            while names and len(self._flights) < window:
                self._dispatch(names.popleft())
            for stream in self._fleet.ray.wait(list(self._flights), timeout=1)[0]:
                ended = self._receive(stream)
                # What an earlier driver left gets its turn now, in case it was only interrupted.
                if ended and not ended.is_stale and ended.point.name in due:
                    due.remove(ended.point.name)
                    names.append(ended.point.name)
            self._look_for_nodes()

    def _dispatch(self, name: str) -> None:
        point, token = self._folder.point(self._job, name), self._submission.token
        work = Workspace(point, self._job, self._folder.inputs)
        if claimed := pool.claim(work, token, retry_failed=self._submission.retry_failed):
            point.mark_started(token)
            flight = Flight(point, claimed[1], token, ray_spool.buffer(self._folder.own))
            self._flights[self._fleet.run(claimed[0])] = flight

    def _receive(self, stream: Any) -> Flight | None:
        """Take a stream's next item, and return its flight if that was the last."""
        flight = self._flights[stream]
        try:
            item = self._fleet.ray.get(next(stream))
        except (self._fleet.ray.exceptions.RayError, StopIteration) as error:
            print(f"{flight.point.name}: {' '.join(str(error).split())[-300:]}", flush=True)
            return self._land(stream)
        if isinstance(item, bytes):
            flight.archive.write(item)
        elif isinstance(item, str):
            flight.host = item
            if not flight.is_stale:
                flight.point.mark_started(flight.token, item)
        elif isinstance(item, ray_spool.Logged):
            self._log(flight, item.text)
        else:
            self._store(flight, item)
            return self._land(stream)
        return None

    def _log(self, flight: Flight, text: bytes) -> None:
        if not flight.is_stale:
            # A stream begins with the log's first byte, whatever an earlier driver has had.
            with (flight.point.path / LOG).open("ab" if flight.has_logged else "wb") as log:
                log.write(text)
            flight.has_logged = True

    def _store(self, flight: Flight, ended: ray_spool.Ended) -> None:
        point = flight.point
        if flight.is_stale:
            archives.unpack(flight.archive, point.new_attempt())
        else:
            self._replace_contents(point, flight.archive, ended.unchanged)
            if ended.code is not None:
                point.mark_ended(ended.code)
        self._discards.append(self._fleet.tell(flight.host, "discard", flight.token, point.name))

    def _replace_contents(self, point: PointFolder, archive: IO[bytes], unchanged: list[str]) -> None:
        """The folder becomes what the node's was, as if the point had run here."""
        record = point.record()
        # It may be of an earlier sweep, with other files.
        job = replace(self._job, inputs=record.get("inputs", self._job.inputs))
        work = Workspace(point, job, self._folder.inputs)
        if not work.is_as_staged(work.read(record.get("names", ())), but=[LOG]):
            # An earlier driver died while it stored this, or the user has put something here.
            work.set_aside()
        for name in work.contents():
            disk.remove(point.path / name)
        archives.unpack(archive, point.path)
        work.tree.link(unchanged)

    def _land(self, stream: Any) -> Flight:
        flight = self._flights.pop(stream)
        flight.archive.close()
        flight.lock.release()
        return flight

    def _call_back(self) -> None:
        for stream, flight in self._flights.items():
            if not flight.host:
                self._fleet.ray.cancel(stream)
        self.recall()

    def _look_for_nodes(self) -> None:
        now = time.monotonic()
        if now < self._next_look:
            return
        self._next_look = now + 5
        self._discards = self._fleet.ray.wait(self._discards, num_returns=len(self._discards), timeout=0)[1]
        self._deserted_since = (self._deserted_since or now) if self._fleet.is_deserted() else None
        if self._deserted_since and now - self._deserted_since > DESERTED_SECONDS:
            raise Problem(
                f"Every Ray node that can run job {self._job.name} has left.", "Wake them, and run batch.yml."
            )

    def _tidy(self) -> None:
        self._fleet.ray.wait(self._discards, num_returns=len(self._discards), timeout=30)
        self._fleet.ask(list(self._fleet.hosts()), "remove_if_empty")
