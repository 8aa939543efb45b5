"""Submitting a job once the jobs that it needs have finished. A process on this host waits for that."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from .._host.problem import Problem
from . import cancellations, detached, notices, relocation, resting, submit, table, waiting
from . import folder as files
from .folder import WAITER_LOG, RunFolder
from .job import ON_SLURM, Job
from .locks import Lock
from .schedulers.slurm.commands import QueueFull, Unavailable
from .submissions import Queue
from .upstream import Upstream


@dataclass(frozen=True)
class Submitted:
    points: int = 0
    warnings: list[str] = field(default_factory=list)
    # Whether the job has only begun to wait, and whether it waited before.
    begins_to_wait: bool = False
    was_waiting: bool = False


def submit_in_turn(folder: RunFolder, *, retry_failed: bool, keeps_cancelled: bool = False) -> Submitted:
    """Points that were cancelled run again too, unless it `keeps_cancelled`."""
    with folder.exclusively():
        relocation.settle(folder)
        notices.close_if_at_rest(folder)
        notices.restart_notifiers(folder)
        earlier = waiting.obstacle(folder)
        try:
            done = _submit_or_wait(folder, retry_failed=retry_failed, keeps_cancelled=keeps_cancelled)
        except Problem as problem:
            notices.tell_of_refusal(folder, problem)
            raise
        folder.refusal_log.unlink(missing_ok=True)
        if not keeps_cancelled:
            cancellations.forget(folder)
        if done.points or done.begins_to_wait or waiting.obstacle(folder) not in (None, earlier):
            done.warnings.extend(text for text in notices.expect(folder) if text not in done.warnings)
        return done


def preview(folder: RunFolder, job: Job, *, retry_failed: bool) -> Submitted:
    if waiting.is_waiting(folder):
        return Submitted(was_waiting=True)
    progress = resting.look(job.upstream)
    if any(one.can_advance for one in progress.values()):
        return Submitted(begins_to_wait=True)
    if job.upstream and not resting.unfinished(progress) and Upstream(folder, job).has_changed:
        return Submitted(job.size)
    return Submitted(len(submit.due(folder, job, Queue(folder), retry_failed=retry_failed)))


def wait_and_submit(folder: RunFolder, lock: Lock) -> None:
    """The work of the process that waits. Cancelling takes its ticket away."""
    is_wanted = folder.ticket(waiting.NAME).exists
    try:
        while resting.wait(folder.staged_job().upstream, is_wanted):
            with folder.exclusively():
                if not (ticket := files.load(folder.ticket(waiting.NAME))) or _try_to_submit(folder, ticket):
                    # Before the folder is free, or the next submission would count on this process.
                    detached.give_up_ticket(folder, waiting.NAME)
                    lock.release()
                    return
            is_on_slurm = folder.staged_job().scheduler in ON_SLURM
            resting.sleep(resting.LONGEST_PAUSE_ON_SLURM if is_on_slurm else 1, is_wanted)
    except (OSError, Problem) as error:
        if folder.own.is_dir():
            problem = (
                error if isinstance(error, Problem) else Problem(f"{error}.", "Mend that, and run batch.yml.")
            )
            waiting.hold_back(folder, problem)
    detached.give_up_ticket(folder, waiting.NAME)


def _submit_or_wait(folder: RunFolder, *, retry_failed: bool, keeps_cancelled: bool) -> Submitted:
    job = folder.staged_job()
    waiting.forget_obstacle(folder)
    if waiting.is_waiting(folder) and folder.ticket(waiting.NAME).exists():
        if retry_failed:
            detached.add_to_ticket(folder, waiting.NAME, retry_failed=True)
        return Submitted(was_waiting=True)
    if submitted := _submit_if_ready(
        folder, job, retry_failed=retry_failed, is_attended=True, keeps_cancelled=keeps_cancelled
    ):
        if folder.ticket(waiting.NAME).exists():
            detached.give_up_ticket(folder, waiting.NAME)
        return submitted
    warnings = submit.check_ahead(folder, job)
    return Submitted(0, warnings + _start_waiter(folder, job, retry_failed), begins_to_wait=True)


def _try_to_submit(folder: RunFolder, ticket: dict[str, object]) -> bool:
    job, retry_failed = folder.staged_job(), bool(ticket.get("retry_failed"))
    try:
        submitted = _submit_if_ready(
            folder, job, retry_failed=retry_failed, is_attended=False, keeps_cancelled=True
        )
    except (QueueFull, Unavailable) as problem:
        print(problem.cause, flush=True)
        return False
    for warning in submitted.warnings if submitted else ():
        print(warning, flush=True)
    return submitted is not None


def _submit_if_ready(folder: RunFolder, job: Job, **options: bool) -> Submitted | None:
    """None if it must wait. The caller has the folder exclusively. The options are submit.submit's."""
    if job.upstream:
        progress = resting.look(job.upstream)
        if any(one.can_advance for one in progress.values()):
            return None
        results = Upstream(folder, job)
        if results.has_changed and submit.is_busy(folder):
            return None
        results.renew()
        if results.has_changed:
            table.write(folder)
        if causes := resting.unfinished(progress):
            remedy = (
                "It runs once those have finished: mend or submit them, and run batch.yml "
                f"or `meshfleet retry {next(iter(causes))}`."
            )
            waiting.hold_back(folder, Problem(f"{'; '.join(causes.values())}.", remedy))
            return Submitted()
    return Submitted(*submit.submit(folder, **options))


def _start_waiter(folder: RunFolder, job: Job, retry_failed: bool) -> list[str]:
    # A waiter that was cancelled may have yet to notice.
    lock = folder.locks.take(waiting.NAME)
    if not lock:
        raise Problem(f"Job {job.name} is being cancelled.", "Run this again.")
    try:
        _, warnings = detached.start(
            folder,
            waiting.NAME,
            lock,
            python=job.python,
            arguments=["wait"],
            variables=os.environ,
            log=folder.own / WAITER_LOG,
            notes={"retry_failed": retry_failed},
        )
        return warnings
    finally:
        lock.leave_to_child()
