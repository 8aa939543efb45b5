"""Starting and cancelling a staged job's work. What is started outlives its caller."""

from __future__ import annotations

from collections import defaultdict

from .._host.host import wait_for
from .._host.problem import Problem
from . import detached, relocation, stopping, trial, waiting
from .attempts import Policy
from .folder import NEEDS, RunFolder
from .job import Job
from .point_folder import INTERRUPTED, RUNNING, PointFolder
from .points import Point, expand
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
    policy = Policy("", job.retries, retry_failed)
    places = (folder.point(job, point.name) for point in expand(job))
    return [
        place.name
        for place in places
        if not queue.holds(place) and (state := place.state()) != RUNNING and policy.next_start(place, state)
    ]


def submit(folder: RunFolder, *, retry_failed: bool, is_attended: bool) -> tuple[int, list[str]]:
    """Return how many points were submitted, and any warnings. The caller has the folder exclusively.

    A job that has waited for others is not attended: its placement was checked when it began to wait.
    """
    job, queue = folder.staged_job(), Queue(folder)
    _retire(queue.over)
    names = due(folder, job, queue, retry_failed=retry_failed)
    if not names:
        return 0, []
    if lost := next((name for name in names if not folder.point(job, name).record()), None):
        raise Problem(f"{folder.point(job, lost).path} is not staged.", "Run batch.yml.")
    if not Store(folder.inputs / job.inputs).is_whole():
        raise Problem(f"The stored files of job {job.name} have been altered.", "Run batch.yml.")
    scheduler, first = SCHEDULERS[job.scheduler], folder.point(job, names[0])
    example = Recipe(job, Point(first.name, first.record()["values"]))
    variables = scheduler.check(folder, example)
    warnings = scheduler.check_placement(folder, example) if is_attended else []
    submission = Submission.create(folder, job, names, retry_failed=retry_failed)
    if is_attended:
        submission.mark("attended")
    lock = folder.locks.take(submission.token)
    assert lock, "the token is new"
    try:
        scheduler.start(submission, lock, variables)
    except Problem as problem:
        submission.fail(problem)
        raise
    finally:
        lock.leave_to_child()
    return len(names), warnings + submission.warnings()


def check_ahead(folder: RunFolder, job: Job) -> list[str]:
    """Refuse now what would be refused once the jobs upstream have finished. Return any warnings."""
    if trial.is_named(job, [NEEDS]):
        return []
    scheduler, example = SCHEDULERS[job.scheduler], Recipe(job, next(expand(job)))
    scheduler.check(folder, example)
    return scheduler.check_placement(folder, example)


def is_busy(folder: RunFolder) -> bool:
    """Whether any of its points is running or queued."""
    return bool(Queue(folder).alive or _unfinished(folder, folder.staged_job())[0])


def active(folder: RunFolder) -> bool:
    """Whether there is anything to cancel."""
    job = folder.stored_job()
    if not job:
        return False
    running, interrupted = _unfinished(folder, job)
    if running or waiting.is_waiting(folder) or (folder.tickets() and not folder.is_copy):
        return True
    return bool(Queue(folder).alive or _with_orphans(folder) or stopping.strays(interrupted))


def cancel(folder: RunFolder) -> None:
    with folder.exclusively():
        relocation.settle(folder)
        job, queue = folder.staged_job(), Queue(folder)
        waiting.forget_obstacle(folder)
        for name in folder.tickets():
            detached.give_up_ticket(folder, name)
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


def _retire(over: list[Submission]) -> None:
    """A new submission takes their place, so they must not be resumed."""
    for submission in over:
        submission.mark("ended")
        if submission.folder.ticket(submission.token).exists():
            detached.give_up_ticket(submission.folder, submission.token)


def _unfinished(folder: RunFolder, job: Job) -> tuple[list[PointFolder], list[PointFolder]]:
    """The running points and the interrupted ones, also those that the sweep has lost since they began."""
    found: dict[str, list[PointFolder]] = defaultdict(list)
    for point in folder.existing_points(job):
        found[point.state()].append(point)
    return found[RUNNING], found[INTERRUPTED]


def _with_orphans(folder: RunFolder) -> list[Submission]:
    return [one for one in Queue(folder).over if SCHEDULERS[one.job.scheduler].has_orphans(one)]
