"""Starting a staged job's work. What is started outlives its caller."""

from __future__ import annotations

from .._host.problem import Problem
from . import cancellations, detached, trial
from .attempts import Policy
from .folder import NEEDS, RunFolder
from .job import Job
from .point_folder import RUNNING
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


def due(folder: RunFolder, job: Job, queue: Queue, *, retry_failed: bool) -> list[str]:
    policy = Policy("", job.retries, retry_failed)
    places = (folder.point(job, point.name) for point in expand(job))
    return [
        place.name
        for place in places
        if not queue.holds(place) and (state := place.state()) != RUNNING and policy.next_start(place, state)
    ]


def submit(
    folder: RunFolder, *, retry_failed: bool, is_attended: bool, keeps_cancelled: bool
) -> tuple[int, list[str]]:
    """Return how many points were submitted, and any warnings. The caller has the folder exclusively.

    A job that has waited for others is not attended: its placement was checked when it began to wait.
    """
    job, queue = folder.staged_job(), Queue(folder)
    _retire(queue.over)
    names = due(folder, job, queue, retry_failed=retry_failed)
    if keeps_cancelled:
        names = [name for name in names if name not in queue.cancelled.points]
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
    if not keeps_cancelled:
        cancellations.forget(folder)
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
    points = folder.existing_points(folder.staged_job())
    return bool(Queue(folder).alive) or any(point.state() == RUNNING for point in points)


def _retire(over: list[Submission]) -> None:
    """A new submission takes their place, so they must not be resumed."""
    for submission in over:
        submission.mark("ended")
        if submission.folder.ticket(submission.token).exists():
            detached.give_up_ticket(submission.folder, submission.token)
