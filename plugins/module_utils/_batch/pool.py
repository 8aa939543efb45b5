"""Running points on this host, a bounded number at a time. Slurm's and disBatch's tasks are pools of one."""

from __future__ import annotations

import contextlib
import itertools
import os
import signal
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from pathlib import Path

from .._host import pause
from .._host.digests import digest
from . import cancellations, runner, shares, stopping, summary
from .attempts import MOST_LOSSES, Policy
from .claims import claim
from .folder import RunFolder
from .job import SINGLE, Job
from .locks import Lock, wait_on_host
from .point_folder import PointFolder
from .workspace import Workspace

# Between two looks for a cancellation that was made on another host.
LOOK_SECONDS = 2


@dataclass(frozen=True)
class Slot:
    # Its points share this lock of the run folder, so one that outlives its driver keeps its place.
    locks: list[str] = field(default_factory=list)
    # What each of its points takes of the host, and the file of the host's shares.
    needs: list[shares.Need] = field(default_factory=list)
    shares_file: Path | None = None
    # It tells a point which GPUs are its own, and is the kind of their need.
    gpu_variable: str = ""


@contextlib.contextmanager
def turn(folder: RunFolder, job: Job, cancelled: Callable[[], bool]) -> Iterator[list[int]]:
    """A job's submissions to Ray take turns. So do all sized jobs: each fills the host.

    It yields the locks that the points must share.
    """
    whose = digest("" if job.layout == SINGLE else str(folder.path.resolve()))
    mutex = wait_on_host([f"batch-{os.getuid()}-{whose}"], cancelled)
    with mutex or contextlib.nullcontext():
        yield [mutex.fileno()] if mutex and job.layout == SINGLE else []


class Pool:
    def __init__(
        self,
        folder: RunFolder,
        job: Job,
        policy: Policy,
        cancelled: Callable[[], bool] = bool,
        shared_locks: Sequence[int] = (),
        say_why_it_waits: Callable[[str], None] | None = None,
    ) -> None:
        """Only a pool that can `say_why_it_waits` obeys a pause of its host."""
        self._folder, self._job, self._policy = folder, job, policy
        self._cancelled, self._shared_locks = cancelled, shared_locks
        self._umask = runner.umask()
        self._remaining: deque[str] = deque()
        self._running: dict[str, PointFolder] = {}
        self._say_why_it_waits, self._is_paused = say_why_it_waits, False
        # The points that a pause has stopped.
        self._evicted: set[str] = set()
        self._next_look = time.monotonic() + LOOK_SECONDS
        # By a signal, as when the host shuts down.
        self.is_stopped = False
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(self, "is_stopped", True))

    def run(self, names: Iterable[str], slots: list[Slot]) -> None:
        self._remaining.extend(names)
        count = min(len(slots), len(self._remaining))
        self._obey_pause()
        with ThreadPoolExecutor(count) as threads:
            workers = [threads.submit(self._work, slots, first) for first in range(count)]
            while wait(workers, timeout=0.2).not_done:
                if self._must_stop():
                    stopping.interrupt(list(self._running.values()))
                self._obey_pause()
                self._obey_cancellations()
        for worker in workers:
            worker.result()

    def _obey_pause(self) -> None:
        if not self._say_why_it_waits:
            return
        found = pause.read()
        self._is_paused = found is not None
        with contextlib.suppress(OSError):
            self._say_why_it_waits("this host is paused" if found and self._remaining else "")
        if found and found.now:
            running = dict(self._running)
            self._evicted.update(running)
            stopping.interrupt(running.values())

    def _obey_cancellations(self) -> None:
        """On its own host the canceller stops the point, and Slurm stops a task. disBatch cannot."""
        if self._job.scheduler == "disbatch" and time.monotonic() > self._next_look:
            self._next_look = time.monotonic() + LOOK_SECONDS
            names = cancellations.read(self._folder).points
            stopping.interrupt(point for name, point in dict(self._running).items() if name in names)

    def _must_stop(self) -> bool:
        return self.is_stopped or self._cancelled()

    def _has_no_work(self) -> bool:
        return not self._remaining or self._must_stop()

    def _work(self, slots: list[Slot], first: int) -> None:
        for index in itertools.count(first):
            slot = slots[index % len(slots)]
            if slot_lock := self._folder.locks.take(*slot.locks):
                break
            if self._has_no_work():
                return
            time.sleep(0.2 / len(slots))
        assert slot_lock
        with contextlib.closing(runner.Runner(self._umask)) as supervised:
            while not self._has_no_work():
                if self._is_paused:
                    time.sleep(0.2)
                else:
                    self._run_next(supervised, slot, slot_lock)
            slot_lock.release()
            supervised.finish()

    def _run_next(self, supervised: runner.Runner, slot: Slot, slot_lock: Lock) -> None:
        locks, variables, share = [slot_lock.descriptor, *self._shared_locks], {}, None
        if slot.shares_file:
            if not (share := shares.take(slot.shares_file, slot.needs, self._has_no_work)):
                return
            locks.append(share.lock.descriptor)
            if slot.gpu_variable:
                variables[slot.gpu_variable] = ",".join(share.things[slot.gpu_variable])
        try:
            if not self._is_paused and (name := _next(self._remaining)):
                self._run(name, supervised, locks, variables)
        finally:
            if share:
                share.lock.release()

    def _run(self, name: str, supervised: runner.Runner, locks: list[int], variables: dict[str, str]) -> None:
        work = Workspace(self._folder.point(self._job, name), self._job, self._folder.inputs)
        # Also a bound for a supervisor that dies before it has counted the attempt.
        for _ in range(1 + self._job.retries + MOST_LOSSES):
            if self._is_paused:
                self._remaining.appendleft(name)
                return
            if not (claimed := claim(self._folder, work, self._policy)):
                return
            self._evicted.discard(name)
            self._running[name] = work.point
            supervised.start(
                claimed.recipe, work, claimed.start, [claimed.lock.descriptor, *locks], variables
            )
            outcome = supervised.wait()
            assert outcome
            del self._running[name]
            if outcome.code is None and name in self._evicted:
                work.point.mark_moved()
                self._remaining.appendleft(name)
            summary.note_end(work.point, outcome.code)
            claimed.lock.release()
            # A supervisor that answers without a code was told to stop, or cannot write.
            is_stopped = outcome.code is None and (not outcome.is_lost or name in self._evicted)
            start = replace(claimed.start, host="here")
            if is_stopped or not self._policy.tries_again(start, outcome.code) or self._must_stop():
                return


def _next(names: deque[str]) -> str | None:
    """Another thread may have taken the last."""
    try:
        return names.popleft()
    except IndexError:
        return None
