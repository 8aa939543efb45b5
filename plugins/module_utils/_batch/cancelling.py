"""Cancelling a job, or one of its points. Both return once the processes have gone."""

from __future__ import annotations

import zipfile
from collections import defaultdict
from collections.abc import Callable

from .._host.host import wait_for
from .._host.problem import Problem
from . import cancellations, detached, relocation, stopping, waiting
from .folder import RunFolder
from .job import SINGLE, Job
from .point_folder import DONE, INTERRUPTED, RUNNING, PointFolder
from .submissions import HEEDS_CANCELLATIONS, Queue, Submission
from .submit import SCHEDULERS

CANCEL_SECONDS = 120


def active(folder: RunFolder) -> bool:
    """Whether there is anything to cancel. A job that is held back would run with those upstream."""
    job = folder.stored_job()
    if not job:
        return False
    running, interrupted = _unfinished(folder, job)
    if running or _needs_others(folder) or (folder.tickets() and not folder.is_copy):
        return True
    return bool(Queue(folder).alive or _with_orphans(folder) or stopping.strays(interrupted))


def cancel(folder: RunFolder) -> None:
    with folder.exclusively():
        relocation.settle(folder)
        job, queue = folder.staged_job(), Queue(folder)
        if _needs_others(folder):
            cancellations.add(folder, is_whole=True)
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
    _stop(unfinished, lambda: not active(folder), f"Job {job.name}")


def cancel_point(folder: RunFolder, point: PointFolder) -> bool:
    """Return False if it neither runs nor is going to."""
    job = folder.staged_job()
    if job.layout == SINGLE:
        if was_active := active(folder):
            cancel(folder)
        return was_active
    with folder.exclusively():
        relocation.settle(folder)
        queue = Queue(folder)
        # A cancellation that was cut short may have left its task in Slurm's queue.
        is_due = queue.holds(point) or _needs_others(folder) or point.name in queue.cancelled.points
        state = point.state()
        if state == INTERRUPTED and not is_due and _with_orphans(folder):
            raise Problem(
                f"The driver of job {job.name} has died, and only that can stop one point on Ray.",
                f"Run `meshfleet retry {job.name}` first, or cancel the whole job.",
            )
        if state == DONE or not (is_due or state == RUNNING or stopping.strays([point])):
            return False
        if not has_current_driver(folder) or not all(one.has(HEEDS_CANCELLATIONS) for one in queue.alive):
            raise Problem(
                f"Job {job.name} was submitted by an earlier release, which cannot stop one point alone.",
                f"Run `meshfleet cancel {job.name}`. Once batch.yml has submitted it again, this works.",
            )
        cancellations.add(folder, point.name)
        for submission in queue.alive:
            SCHEDULERS[submission.job.scheduler].cancel_point(submission, point.name)
    # Whoever takes its lock from now on sees that it is cancelled.
    _stop([point], lambda: not point.locks.is_held(point.name), f"{point.name} of job {job.name}")
    return point.state() != DONE


def has_current_driver(folder: RunFolder) -> bool:
    """Whether the folder's own code knows of cancellations."""
    with zipfile.ZipFile(folder.driver) as driver:
        return any(name.endswith("/cancellations.py") for name in driver.namelist())


def _stop(points: list[PointFolder], is_over: Callable[[], bool], called: str) -> None:
    def has_ended() -> bool:
        stopping.end_strays(stopping.interrupt(points))
        return is_over()

    if not wait_for(has_ended, CANCEL_SECONDS, 0.5):
        raise Problem(
            f"{called} still runs {CANCEL_SECONDS} s after it was cancelled.",
            "Run this again. What you started by hand on another host, you must end there.",
        )


def _needs_others(folder: RunFolder) -> bool:
    return waiting.is_waiting(folder) or waiting.obstacle(folder) is not None


def _unfinished(folder: RunFolder, job: Job) -> tuple[list[PointFolder], list[PointFolder]]:
    """The running points and the interrupted ones, also those that the sweep has lost since they began."""
    found: dict[str, list[PointFolder]] = defaultdict(list)
    for point in folder.existing_points(job):
        found[point.state()].append(point)
    return found[RUNNING], found[INTERRUPTED]


def _with_orphans(folder: RunFolder) -> list[Submission]:
    return [one for one in Queue(folder).over if SCHEDULERS[one.job.scheduler].has_orphans(one)]
