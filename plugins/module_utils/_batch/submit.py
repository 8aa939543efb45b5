"""Starting and cancelling a staged job's work. What is started outlives its caller."""

from __future__ import annotations

from collections import defaultdict

from .._host.host import wait_for
from .._host.problem import Problem
from . import relocation, shell, stopping
from .folder import RunFolder
from .job import SINGLE, Job
from .point_folder import DONE, FAILED, INTERRUPTED, RUNNING, PointFolder
from .points import ONLY_POINT, Point, expand
from .recipe import Recipe
from .schedulers.base import Scheduler
from .schedulers.disbatch import DisbatchScheduler
from .schedulers.local import LocalScheduler
from .schedulers.ray.scheduler import RayScheduler
from .schedulers.slurm.scheduler import SlurmScheduler
from .store import Store
from .submissions import Queue, Submission

SCHEDULERS: dict[str, Scheduler] = {
    "local": LocalScheduler(),
    "ray": RayScheduler(),
    "slurm": SlurmScheduler(),
    "disbatch": DisbatchScheduler(),
}
CANCEL_SECONDS = 120


def due(folder: RunFolder, job: Job, queue: Queue, *, retry_failed: bool) -> list[str]:
    settled = (DONE, RUNNING) if retry_failed else (DONE, RUNNING, FAILED)
    places = (folder.point(job, point.name) for point in expand(job))
    return [place.name for place in places if not queue.holds(place) and place.state() not in settled]


def submit(folder: RunFolder, *, retry_failed: bool) -> tuple[int, list[str]]:
    """Return how many points were submitted, and any warnings."""
    with folder.exclusively():
        relocation.settle(folder)
        job, queue = folder.staged_job(), Queue(folder)
        for submission in queue.over:
            submission.mark("ended")
        names = due(folder, job, queue, retry_failed=retry_failed)
        if not names:
            return 0, []
        if lost := next((name for name in names if not folder.point(job, name).record()), None):
            raise Problem(f"{folder.point(job, lost).path} is not staged.", "Run batch.yml.")
        if not Store(folder.inputs / job.inputs).is_whole():
            raise Problem(f"The stored files of job {job.name} have been altered.", "Run batch.yml.")
        if job.scheduler != "ray":
            shell.prepare(job, folder.inputs)
        scheduler, first = SCHEDULERS[job.scheduler], folder.point(job, names[0])
        variables = scheduler.check(folder, Recipe(job, Point(first.name, first.record()["values"])))
        submission = Submission.create(folder, job, names, retry_failed=retry_failed)
        lock = folder.locks.take(submission.token)
        assert lock, "the token is new"
        try:
            scheduler.start(submission, lock, variables)
        except Problem as problem:
            submission.fail(problem)
            raise
        finally:
            lock.leave_to_child()
        return len(names), submission.warnings()


def active(folder: RunFolder) -> bool:
    job = folder.stored_job()
    if not job:
        return False
    running, interrupted = _unfinished(folder, job)
    return bool(running or Queue(folder).alive or _with_orphans(folder) or stopping.strays(interrupted))


def cancel(folder: RunFolder) -> None:
    with folder.exclusively():
        relocation.settle(folder)
        job, queue = folder.staged_job(), Queue(folder)
        for submission in queue.alive:
            submission.mark("cancelled")
            SCHEDULERS[submission.job.scheduler].cancel(submission)
        for submission in _with_orphans(folder):
            SCHEDULERS[submission.job.scheduler].stop_orphans(submission)
            submission.mark("cancelled")
        unfinished = [point for points in _unfinished(folder, job) for point in points]

    def has_ended() -> bool:
        stopping.end_strays(stopping.interrupt(unfinished))
        return not active(folder)

    if not wait_for(has_ended, CANCEL_SECONDS, 0.5):
        raise Problem(
            f"Job {job.name} still runs {CANCEL_SECONDS} s after it was cancelled.",
            "Run this again. What you started by hand on another host, you must end there.",
        )


def _unfinished(folder: RunFolder, job: Job) -> tuple[list[PointFolder], list[PointFolder]]:
    """The running points and the interrupted ones, also those that the sweep has lost since they began."""
    names = [ONLY_POINT] if job.layout == SINGLE else [path.name for path in folder.points(job).glob("*")]
    found: dict[str, list[PointFolder]] = defaultdict(list)
    for point in (folder.point(job, name) for name in names):
        if point.path.is_dir():
            found[point.state()].append(point)
    return found[RUNNING], found[INTERRUPTED]


def _with_orphans(folder: RunFolder) -> list[Submission]:
    return [one for one in Queue(folder).over if SCHEDULERS[one.job.scheduler].has_orphans(one)]
