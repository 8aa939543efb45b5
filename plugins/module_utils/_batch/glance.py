"""A quick look at a job, for a user who waits for the answer: from its summary, and with little of Slurm."""

from __future__ import annotations

import threading
import time
from dataclasses import replace

from .._host.host import read_text
from .._host.problem import Problem
from .._host.threads import answers_within
from . import summary, waiting
from .census import Census
from .folder import RunFolder
from .job import ON_SLURM, Job
from .point_folder import DONE
from .schedulers.slurm import options
from .schedulers.slurm.commands import Task
from .submissions import Queue, Submission

SLURM_SECONDS = 5
# A submission that is younger may have tasks which a listing for another job has missed.
RECENT_SECONDS = 60


class Listings:
    """One squeue for all the jobs that reach Slurm in the same way, since each also costs a login shell."""

    def __init__(self) -> None:
        self._turns: dict[str, threading.Lock] = {}
        self._answers: dict[str, list[Task] | str] = {}

    def tasks(self, submission: Submission) -> list[Task] | str:
        """Or why Slurm gave none."""
        job, prefix = submission.job, submission.slurm_name("")
        variables = [pair for pair in job.env.items() if pair[0].startswith(("SLURM", "SBATCH", "PATH"))]
        clusters = read_text(submission.path / "cluster") or options.clusters(job.sbatch_options)
        way = repr((clusters, job.setup, variables))
        with self._turns.setdefault(way, threading.Lock()):
            answer = self._answers.get(way)
            if answer is None or (isinstance(answer, list) and _may_lack(answer, submission)):
                silence = f"It gave no answer within {SLURM_SECONDS} s."
                answer = answers_within(SLURM_SECONDS, lambda _: _ask(submission), [way]).get(way, silence)
                self._answers[way] = answer
        return (
            answer if isinstance(answer, str) else [task for task in answer if task.name.startswith(prefix)]
        )


class _Queue(Queue):
    def __init__(self, folder: RunFolder, listings: Listings | None) -> None:
        self._listings = listings
        super().__init__(folder)

    def endings(self, submission: Submission) -> list[str]:
        return []

    def _tasks_of(self, submission: Submission) -> list[Task] | None:
        if not self._listings or submission.job.scheduler not in ON_SLURM:
            return []
        answer = self._listings.tasks(submission)
        if isinstance(answer, str):
            self.outage = answer
            return None
        return answer


def glance(folder: RunFolder, job: Job, listings: Listings, *, recount: bool = False) -> Census:
    if recount:
        summary.entries(folder, job, recount=True)
    is_waiting = bool(job.upstream) and waiting.is_waiting(folder)
    queue = _Queue(folder, None if job.scheduler in ON_SLURM and _is_done(folder, job) else listings)
    return Census(folder, job, queue, summary.entries(folder, job), is_waiting=is_waiting)


def _is_done(folder: RunFolder, job: Job) -> bool:
    entries = summary.entries(folder, job)
    unknown = (folder.point(job, name) for name in entries.get(summary.OPEN, ()))
    return entries.keys() <= {DONE, summary.OPEN} and all(point.state() == DONE for point in unknown)


def _may_lack(listing: list[Task], submission: Submission) -> bool:
    is_recent = time.time() - submission.path.stat().st_mtime < RECENT_SECONDS
    return is_recent and not any(submission.token in task.name for task in listing)


def _ask(submission: Submission) -> list[Task] | str:
    try:
        return replace(submission, waits_for_slurm=False).slurm.tasks()
    except Problem as problem:
        return problem.cause
