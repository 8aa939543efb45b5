"""The Ray tasks that run points and collect them. One may have several quick points, to save time."""

from __future__ import annotations

import contextlib
import functools
import os
import stat
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from ...._host import pause
from ...._host.host import wait_for
from ...._ray.published import CACHE
from ... import disk, launch, shares, stopping
from ...job import Job
from ...point_folder import LOG, PointFolder, Start
from ...points import Point
from ...recipe import Recipe
from ...runner import Runner
from ...workspace import Workspace
from . import offers
from .events import Chunk, Ended, Event, Evicted, Logged, Returned, Running
from .spool import CHUNK_BYTES, Spool, pack

# A task starts no point after this, and gives its others back once one has taken as long.
TASK_SECONDS = 1.0
LOG_SECONDS = 1.0
SMALL_BYTES = 64 << 10
# Ray gives a silent node up after five checks of 13 s.
LONGEST_SLEEP_SECONDS = 60


def run(spool: Spool, job: Job, attempts: list[tuple[Point, Start]], umask: int) -> Iterator[list[Event]]:
    remaining, events, runner = deque(attempts), list[Event](), _runner(umask)
    if pause.is_paused():
        # It was sent before Ray knew. The wait keeps it from circling until then.
        time.sleep(0.5)
        yield [_returned(remaining, TASK_SECONDS)]
        return
    yield [_running(attempts[0][0].name)]
    # Ray names each task's GPUs there, and uses a worker for many tasks.
    launch.reread_environment()
    spool.make_room(job, attempts[0][1].task)
    began, count = time.monotonic(), 0
    try:
        with _gpus_to_ourselves(job) as gpu_locks:
            while remaining and (not count or time.monotonic() - began < TASK_SECONDS):
                point, start = remaining.popleft()
                work, recipe = spool.workspace(job, start.task, point.name), Recipe(job, point)
                count += 1
                _start(work, recipe, start, gpu_locks, runner)
                if not runner.wait(TASK_SECONDS):
                    yield [*events, _running(point.name), _returned(remaining, TASK_SECONDS)]
                    events = []
                    yield from _follow(work.point, point.name, runner.wait)
                for event in _output(spool, work, point.name, recipe.files):
                    events.append(event)
                    if isinstance(event, Chunk) and len(event.content) > SMALL_BYTES:
                        yield events
                        events = []
                if isinstance(event, Ended) and event.code is None:
                    break
    except BaseException:
        # The point runs on if Ray drops this task.
        runner.close()
        raise
    yield [*events, _returned(remaining, (time.monotonic() - began) / count)]


def collect(spool: Spool, job: Job, task: str, name: str) -> Iterator[list[Event]]:
    work = spool.workspace(job, task, name)
    point = work.point

    def has_ended() -> bool:
        return point.exit_code() is not None or not point.locks.is_held(point.name)

    yield [_running(name)]
    yield from _follow(point, name, functools.partial(wait_for, has_ended))
    if point.exit_code() is None:
        stopping.end_strays([point])
    yield from ([event] for event in _output(spool, work, name, None))


def _start(work: Workspace, recipe: Recipe, start: Start, gpu_locks: list[int], runner: Runner) -> None:
    work.point.path.mkdir()
    lock = work.point.locks.take(work.point.name)
    assert lock, "a task has a point once"
    try:
        with _masked(runner.umask):
            work.fill_in(recipe.files)
        runner.start(recipe, work, start, [lock.descriptor, *gpu_locks], {})
    finally:
        lock.leave_to_child()


def _returned(remaining: deque[tuple[Point, Start]], seconds: float) -> Returned:
    names = [point.name for point, _ in remaining]
    remaining.clear()
    return Returned(names, seconds)


def _output(spool: Spool, work: Workspace, name: str, generated: Mapping[str, str] | None) -> Iterator[Event]:
    """`generated` is what the run folder's point has now, if that is known."""
    folder, code = work.point.path, work.point.exit_code()
    # A link to the stored files leads elsewhere in the run folder, which has its own.
    kept = [] if generated is None else work.untouched(generated)
    changed = [entry for entry in work.contents() if entry not in kept]
    if (files := _small_files(folder, changed)) is not None:
        yield Ended(name, code, kept, [], files)
        return
    found = dict(work.tree.walk(changed))
    yield from map(Chunk, pack(folder, (path for path in found if not found[path]), scratch=spool.path))
    yield Ended(name, code, kept, [path for path in found if found[path]], None)


def _small_files(folder: Path, names: list[str]) -> dict[str, tuple[int, int, bytes]] | None:
    """None unless all are. An archive would take longer than the point."""
    found = {name: os.lstat(f"{folder}/{name}") for name in names}
    are_files = all(stat.S_ISREG(status.st_mode) for status in found.values())
    if not are_files or sum(status.st_size for status in found.values()) > SMALL_BYTES:
        return None
    return {
        name: (status.st_mode & 0o777, status.st_mtime_ns, disk.read(f"{folder}/{name}"))
        for name, status in found.items()
    }


@functools.cache
def _runner(umask: int) -> Runner:
    """A worker runs one task at a time. While the head sleeps, nothing is given to another node."""
    is_head = offers.stored("node.json")["node"]["is_head"]
    return Runner(umask, is_spooled=True, longest_sleep=0 if is_head else LONGEST_SLEEP_SECONDS)


def _running(name: str) -> Running:
    return Running(name, *_this_node())


@functools.cache
def _this_node() -> tuple[str, str]:
    import ray

    context = ray.get_runtime_context()
    return context.get_node_labels()[offers.HOST_LABEL], context.get_node_id()


@contextlib.contextmanager
def _gpus_to_ourselves(job: Job) -> Iterator[list[int]]:
    """Ray takes a GPU for free once a task is gone, but the task's point may have outlived it."""
    if not job.gpus:
        yield []
        return
    import ray

    (Path.home() / CACHE).mkdir(exist_ok=True)
    need = shares.of_gpus(job.gpus, [str(gpu) for gpu in ray.get_gpu_ids()])
    # Each GPU has its own turn, since Ray has chosen which.
    share = shares.take(Path.home() / CACHE / "shares", shares.one_by_one(need), bool)
    assert share
    try:
        yield [share.lock.descriptor]
    finally:
        share.lock.leave_to_child()


@contextlib.contextmanager
def _masked(umask: int) -> Iterator[None]:
    before = os.umask(umask)
    try:
        yield
    finally:
        os.umask(before)


def _follow(point: PointFolder, name: str, wait: Callable[[float], object]) -> Iterator[list[Event]]:
    """Until `wait` says that the point has ended. The whole log then travels with the output."""
    position, seconds = 0, 0.0
    while not wait(seconds):
        text, seconds = b"", LOG_SECONDS
        with contextlib.suppress(OSError), (point.path / LOG).open("rb") as log:
            log.seek(position)
            text = log.read(CHUNK_BYTES)
        if text:
            position += len(text)
            yield [Logged(name, text)]
        if (paused := pause.read()) and paused.now:
            yield [Evicted(name)]
            stopping.interrupt([point])
