"""Running points on this host, a bounded number at a time. Slurm's and disBatch's tasks are pools of one."""

from __future__ import annotations

import contextlib
import itertools
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field

from .._host.digests import digest
from .._host.host import wait_for
from .._host.problem import Problem
from . import runner, stopping
from .folder import RunFolder
from .job import SINGLE, Job
from .locks import Lock, wait_on_host
from .point_folder import INTERRUPTED, WAITING, PointFolder, Record
from .points import Point
from .recipe import Recipe
from .submissions import is_due
from .workspace import Workspace


@dataclass(frozen=True)
class Slot:
    # Its points share these locks, so one that outlives its driver keeps its place and its GPUs.
    locks: list[str] = field(default_factory=list)
    # They tell its points which GPUs are theirs.
    variables: dict[str, str] = field(default_factory=dict)


@contextlib.contextmanager
def turn(folder: RunFolder, job: Job, cancelled: Callable[[], bool]) -> Iterator[list[int]]:
    """A job's submissions take turns, so that its bound holds. So do all sized jobs: each fills the host.

    It yields the locks that the points must share.
    """
    whose = digest("" if job.layout == SINGLE else str(folder.path.resolve()))
    mutex = wait_on_host([f"batch-{os.getuid()}-{whose}"], cancelled)
    with mutex or contextlib.nullcontext():
        yield [mutex.fileno()] if mutex and job.layout == SINGLE else []


def claim(work: Workspace, token: str, *, retry_failed: bool) -> tuple[Recipe, Lock] | None:
    """Lock a point and clear its folder, unless somebody else runs it or has."""
    point, job = work.point, work.job
    lock = point.locks.take(point.name)
    if not lock:
        # Staging holds the lock of a waiting point for a moment.
        wait_for(lambda: point.state() != WAITING or not point.locks.is_held(point.name), 5, 0.05)
        if not (lock := point.locks.take(point.name)):
            return None
    state, record = point.state(locked_by_us=True), point.record()
    if is_due(state, point, token, retry_failed=retry_failed):
        recipe = Recipe(job, Point(point.name, record["values"])) if record else None
        try:
            if recipe and _is_staged_for(recipe, record):
                _clear(work, recipe, state)
                return recipe, lock
            cause = "is not staged for this submission. Run batch.yml."
        except (OSError, Problem) as error:
            cause = f"could not be cleared for a new attempt: {error}"
        print(point.path, cause, file=sys.stderr, flush=True)
    lock.release()
    return None


def _clear(work: Workspace, recipe: Recipe, state: str) -> None:
    generated = recipe.files
    if state == INTERRUPTED:
        stopping.end_strays([work.point])
    if work.job.keep_partial:
        work.point.unmark_ended()
        work.fill_in(generated)
    elif state != WAITING or not work.is_as_staged(generated):
        work.start_afresh(generated, work.point.record())


def _is_staged_for(recipe: Recipe, record: Record) -> bool:
    try:
        return (record["fingerprint"], record["inputs"]) == (recipe.fingerprint, recipe.job.inputs)
    except KeyError:
        # A point of an earlier sweep lacks a value that the command now uses.
        return False


class Pool:
    def __init__(self, folder: RunFolder, job: Job, token: str, *, retry_failed: bool) -> None:
        self._folder, self._job, self._token, self._retry_failed = folder, job, token, retry_failed
        self._stopping, self._umask = threading.Event(), runner.umask()
        self._running: dict[str, PointFolder] = {}
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self._stopping.set())

    def run(
        self,
        names: Iterable[str],
        slots: list[Slot],
        cancelled: Callable[[], bool] = bool,
        shared_locks: Sequence[int] = (),
    ) -> None:
        remaining = deque(names)
        count = min(len(slots), len(remaining))
        with ThreadPoolExecutor(count) as threads:
            workers = [
                threads.submit(self._work, remaining, slots, first, cancelled, shared_locks)
                for first in range(count)
            ]
            while wait(workers, timeout=0.2).not_done:
                if self._stopping.is_set() or cancelled():
                    stopping.interrupt(list(self._running.values()))
        for worker in workers:
            worker.result()

    def _work(
        self,
        remaining: deque[str],
        slots: list[Slot],
        first: int,
        cancelled: Callable[[], bool],
        shared_locks: Sequence[int],
    ) -> None:
        def is_over() -> bool:
            return not remaining or self._stopping.is_set() or cancelled()

        for index in itertools.count(first):
            slot = slots[index % len(slots)]
            if slot_lock := self._folder.locks.take(*slot.locks):
                break
            if is_over():
                return
            time.sleep(0.2 / len(slots))
        assert slot_lock
        with contextlib.closing(runner.Runner()) as supervised:
            while not is_over() and (name := _next(remaining)):
                self._run(name, supervised, slot, [slot_lock.descriptor, *shared_locks])
        slot_lock.release()

    def _run(self, name: str, supervised: runner.Runner, slot: Slot, locks: list[int]) -> None:
        work = Workspace(self._folder.point(self._job, name), self._job, self._folder.inputs)
        if claimed := claim(work, self._token, retry_failed=self._retry_failed):
            recipe, lock = claimed
            self._running[name] = work.point
            supervised.start(
                recipe, work, self._token, [lock.descriptor, *locks], slot.variables, self._umask
            )
            supervised.wait()
            del self._running[name]
            lock.release()


def _next(names: deque[str]) -> str | None:
    """Another thread may have taken the last."""
    try:
        return names.popleft()
    except IndexError:
        return None
