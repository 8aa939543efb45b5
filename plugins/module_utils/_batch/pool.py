"""Running points on this host, a bounded number at a time. Slurm's and disBatch's tasks are pools of one."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait

from .._compute import facts
from .._host.digests import digest
from .._host.host import Host, wait_for
from .._host.problem import Problem
from . import shell
from .folder import RunFolder, staged_names
from .job import SINGLE, Job
from .locks import Lock
from .point_folder import EXIT, WAITING, PointFolder
from .points import Point
from .recipe import Recipe
from .submissions import is_due

GPU_VARIABLES = {"nvidia": "CUDA_VISIBLE_DEVICES", "amd": "HIP_VISIBLE_DEVICES"}
# The variables that tell a slot's points which GPUs are theirs.
Slot = dict[str, str]


def slots(job: Job, host: Host) -> list[Slot]:
    found = facts.gather(host, timeout=20)
    kinds = [gpu["kind"] for gpu in found["accelerators"]]
    kind = "nvidia" if "nvidia" in kinds else "amd"
    variable = GPU_VARIABLES[kind]
    gpus = os.environ.get(variable, ",".join(map(str, range(kinds.count(kind))))).replace(",", " ").split()
    offered = {"cpus": found["cpus"], "memory_bytes": found["memory_bytes"], "gpus": len(gpus)}
    room = {name: int(amount // getattr(job, name)) for name, amount in offered.items() if getattr(job, name)}
    # Points that mostly wait may outnumber the CPUs, but never the memory or the GPUs.
    room["cpus"] = job.parallel or room["cpus"]
    for name, count in room.items():
        if not count:
            raise Problem(
                f"Job {job.name} asks for {getattr(job, name)} {name} a point, "
                f"and this host has {offered[name]}.",
                "Ask for less under `resources`, or use another scheduler.",
            )
    shares = (gpus[index * job.gpus :][: job.gpus] for index in range(min(room.values())))
    return [{variable: ",".join(share)} if share else {} for share in shares]


@contextlib.contextmanager
def turn(job: Job, cancelled: Callable[[], bool]) -> Iterator[None]:
    """A job's submissions take turns, so that its bound holds. So do all sized jobs: each fills the host."""
    name = f"\0meshfleet-batch-{os.getuid()}-{digest('' if job.layout == SINGLE else job.directory)}"
    with socket.socket(socket.AF_UNIX) as mutex:
        while not cancelled():
            try:
                mutex.bind(name)
                break
            except OSError:
                time.sleep(0.2)
        yield


def claim(job: Job, point: PointFolder, token: str, *, retry_failed: bool) -> tuple[Recipe, Lock] | None:
    """Lock a point and clear its folder, unless somebody else runs it or has."""
    lock = point.locks.take(point.name)
    if not lock:
        # Staging holds the lock of a waiting point for a moment.
        wait_for(lambda: point.state() != WAITING or not point.locks.is_held(point.name), 5, 0.05)
        if not (lock := point.locks.take(point.name)):
            return None
    state, record = point.state(locked_by_us=True), point.record()
    if is_due(state, point, token, retry_failed=retry_failed):
        recipe = Recipe(job, Point(point.name, record["values"])) if record else None
        if recipe and _is_staged_for(recipe, record):
            if job.keep_partial:
                for marker in point.path.glob(f"{EXIT}*"):
                    marker.unlink()
            elif state != WAITING:
                point.set_aside(keep=staged_names(job))
            return recipe, lock
        print(f"{point.path} is not staged for this submission. Run batch.yml.", file=sys.stderr, flush=True)
    lock.release()
    return None


def _is_staged_for(recipe: Recipe, record: dict[str, object]) -> bool:
    try:
        return (record["fingerprint"], record["inputs"]) == (recipe.fingerprint, recipe.job.inputs)
    except KeyError:
        # A point of an earlier sweep lacks a value that the command now uses.
        return False


class Pool:
    def __init__(self, folder: RunFolder, job: Job, token: str, *, retry_failed: bool) -> None:
        self._folder, self._job, self._token, self._retry_failed = folder, job, token, retry_failed
        self._stopping = threading.Event()
        self._running: dict[str, PointFolder] = {}
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self._stopping.set())

    def run(self, names: Iterable[str], places: list[Slot], cancelled: Callable[[], bool] = bool) -> None:
        remaining = iter(names)
        with ThreadPoolExecutor(len(places)) as threads:
            workers = [threads.submit(self._work, remaining, slot, cancelled) for slot in places]
            while wait(workers, timeout=0.2).not_done:
                if self._stopping.is_set() or cancelled():
                    shell.stop(list(self._running.values()))
        for worker in workers:
            worker.result()

    def _work(self, remaining: Iterator[str], slot: Slot, cancelled: Callable[[], bool]) -> None:
        for name in remaining:
            if self._stopping.is_set() or cancelled():
                return
            point = self._folder.point(self._job, name)
            if claimed := claim(self._job, point, self._token, retry_failed=self._retry_failed):
                recipe, lock = claimed
                self._running[name] = point
                shell.run(recipe, point, lock, self._token, slot)
                del self._running[name]
                lock.release()
