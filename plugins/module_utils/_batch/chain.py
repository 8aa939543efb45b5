"""Submitting a job once the jobs that it needs have finished. A process on this host waits for that."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass, field
from pathlib import Path

from .._host.problem import Problem
from . import detached, relocation, submit, table, waiting
from . import folder as files
from .contract import Progress
from .folder import RunFolder
from .job import ON_SLURM, Job
from .locks import Lock
from .schedulers.slurm.commands import QueueFull, Unavailable
from .status import Watcher
from .submissions import Queue
from .upstream import Upstream

FIRST_PAUSE = 0.1
# Sites ask users not to call squeue in a tight loop.
LONGEST_PAUSE, LONGEST_PAUSE_ON_SLURM = 1.0, 30.0
SHUTDOWN_SECONDS = 60


@dataclass(frozen=True)
class Submitted:
    points: int = 0
    warnings: list[str] = field(default_factory=list)
    # Whether the job has only begun to wait, and whether it waited before.
    begins_to_wait: bool = False
    was_waiting: bool = False


def submit_in_turn(folder: RunFolder, *, retry_failed: bool) -> Submitted:
    with folder.exclusively():
        relocation.settle(folder)
        job = folder.staged_job()
        waiting.forget_obstacle(folder)
        if waiting.is_waiting(folder) and folder.ticket(waiting.NAME).exists():
            if retry_failed:
                _ask_for_retry(folder)
            return Submitted(was_waiting=True)
        if submitted := _submit_if_ready(folder, job, retry_failed=retry_failed, is_attended=True):
            if folder.ticket(waiting.NAME).exists():
                detached.give_up_ticket(folder, waiting.NAME)
            return submitted
        warnings = submit.check_ahead(folder, job)
        return Submitted(0, warnings + _start_waiter(folder, job, retry_failed), begins_to_wait=True)


def preview(folder: RunFolder, job: Job, *, retry_failed: bool) -> Submitted:
    if waiting.is_waiting(folder):
        return Submitted(was_waiting=True)
    progress = _look(_watchers(job))
    if any(one.can_advance for one in progress.values()):
        return Submitted(begins_to_wait=True)
    if job.upstream and not _unfinished(progress) and Upstream(folder, job).has_changed:
        return Submitted(job.size)
    return Submitted(len(submit.due(folder, job, Queue(folder), retry_failed=retry_failed)))


def wait_and_submit(folder: RunFolder, lock: Lock) -> None:
    """The work of the process that waits. Cancelling takes its ticket away."""
    try:
        while _wait_for_rest(folder):
            with folder.exclusively():
                if not (ticket := files.load(folder.ticket(waiting.NAME))) or _try_to_submit(folder, ticket):
                    # Before the folder is free, or the next submission would count on this process.
                    detached.give_up_ticket(folder, waiting.NAME)
                    lock.release()
                    return
            _sleep(folder, LONGEST_PAUSE_ON_SLURM if folder.staged_job().scheduler in ON_SLURM else 1)
    except (OSError, Problem) as error:
        if folder.own.is_dir():
            problem = (
                error if isinstance(error, Problem) else Problem(f"{error}.", "Mend that, and run batch.yml.")
            )
            waiting.hold_back(folder, problem)
    detached.give_up_ticket(folder, waiting.NAME)


def _try_to_submit(folder: RunFolder, ticket: dict[str, object]) -> bool:
    job, retry_failed = folder.staged_job(), bool(ticket.get("retry_failed"))
    try:
        submitted = _submit_if_ready(folder, job, retry_failed=retry_failed, is_attended=False)
    except (QueueFull, Unavailable) as problem:
        print(problem.cause, flush=True)
        return False
    print(*submitted.warnings if submitted else (), sep="\n", flush=True)
    return submitted is not None


def _submit_if_ready(
    folder: RunFolder, job: Job, *, retry_failed: bool, is_attended: bool
) -> Submitted | None:
    """None if it must wait. The caller has the folder exclusively."""
    if job.upstream:
        progress = _look(_watchers(job))
        if any(one.can_advance for one in progress.values()):
            return None
        results = Upstream(folder, job)
        if results.has_changed and submit.is_busy(folder):
            return None
        results.renew()
        if results.has_changed:
            table.write(folder)
        if causes := _unfinished(progress):
            remedy = "It runs once those have finished: mend or submit them, and run batch.yml."
            waiting.hold_back(folder, Problem(f"{'; '.join(causes)}.", remedy))
            return Submitted()
    return Submitted(*submit.submit(folder, retry_failed=retry_failed, is_attended=is_attended))


def _unfinished(progress: dict[str, Progress]) -> list[str]:
    causes = []
    for name, one in progress.items():
        if not one.staged:
            causes.append(f"{name} is not staged")
        elif one.obstacle:
            causes.append(f"{name} is held back itself")
        elif one.failed:
            causes.append(f"{name} has failed at {one.failed:,} of its {one.points:,} points")
        elif one.done < one.points:
            causes.append(f"{name} has {one.done:,} of its {one.points:,} points done, and is not running")
    return causes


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
            log=folder.own / "waiter.log",
        )
        if retry_failed:
            _ask_for_retry(folder)
        return warnings
    finally:
        lock.leave_to_child()


def _ask_for_retry(folder: RunFolder) -> None:
    ticket = folder.ticket(waiting.NAME)
    files.replace(ticket, files.dump({**files.load(ticket), "retry_failed": True}).encode(), 0o600)


def _wait_for_rest(folder: RunFolder) -> bool:
    """Return False if the job is cancelled first."""
    watchers, pause = _watchers(folder.staged_job()), FIRST_PAUSE
    is_on_slurm = any(one.job and one.job.scheduler in ON_SLURM for one in watchers.values())
    moved_at = time.monotonic()
    while folder.ticket(waiting.NAME).exists():
        before = time.monotonic()
        if not any(one.can_advance for one in _look(watchers).values()):
            # A job that was cut short has its ticket still. If the host is going down, both are resumed.
            is_cut_short = any(one.folder.tickets() for one in watchers.values())
            if not is_cut_short or time.monotonic() - moved_at > SHUTDOWN_SECONDS:
                return True
        else:
            moved_at = before
        pause = min(LONGEST_PAUSE_ON_SLURM if is_on_slurm else LONGEST_PAUSE, 1.2 * pause)
        _sleep(folder, max(pause, float(is_on_slurm), 10 * (time.monotonic() - before)))
    return False


def _sleep(folder: RunFolder, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0 and folder.ticket(waiting.NAME).exists():
        time.sleep(min(left, 0.5))


def _watchers(job: Job) -> dict[str, Watcher]:
    return {name: Watcher(RunFolder(Path(directory))) for name, directory in job.upstream.items()}


def _look(watchers: dict[str, Watcher]) -> dict[str, Progress]:
    outages: dict[str, str] = {}
    return {name: watcher.look(outages) for name, watcher in watchers.items()}
