"""Runs a staged job without Ansible.

driver.pyz FOLDER submit [--retry-failed]   hand what is due to the job's scheduler
driver.pyz FOLDER script                    run a sized job, when its script is started
driver.pyz FOLDER point TOKEN NAME          run a line of a TaskFile
driver.pyz FOLDER task TOKEN PART INDEX     run a task of a Slurm array
driver.pyz FOLDER serve TOKEN ...           do a scheduler's lasting work for a submission
driver.pyz FOLDER recall TOKEN              stop the points that a dead driver left on Ray

Scripts and queued tasks of earlier releases call `submit`, `script`, `point` and `task`, and this release
calls `recall` on their drivers, so those must not change.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path

from .._host.problem import Problem
from . import pool, submit
from .folder import RunFolder
from .job import Job
from .point_folder import DONE, LOG, RUNNING
from .points import ONLY_POINT
from .schedulers.base import keep_lock_from_children
from .schedulers.ray.scheduler import recall
from .submissions import Submission

BY_HAND = "by-hand"


def main() -> None:
    path, verb, *arguments = sys.argv[1:]
    try:
        sys.exit(_run(RunFolder(Path(path)), verb, arguments))
    except Problem as problem:
        sys.exit(str(problem))


def _run(folder: RunFolder, verb: str, arguments: list[str]) -> int | str | None:
    """Return what sys.exit takes."""
    if verb == "submit":
        return _submit(folder, arguments)
    if verb == "script":
        return _run_one(folder, folder.staged_job(), f"script-{os.getpid()}", ONLY_POINT, retry_failed=True)
    token, *arguments = arguments
    if token == BY_HAND:
        return _run_one(folder, folder.staged_job(), BY_HAND, arguments[0], retry_failed=False)
    submission = Submission(folder, token)
    if verb in ("point", "task"):
        name = arguments[0] if verb == "point" else submission.points(arguments[0])[int(arguments[1])]
        return _run_one(folder, submission.job, token, name, retry_failed=submission.retry_failed)
    if verb == "recall":
        recall(submission)
    else:
        _serve(submission, arguments)
    return None


def _submit(folder: RunFolder, options: list[str]) -> str | None:
    if options not in ([], ["--retry-failed"]):
        return "usage: submit.sh [--retry-failed]"
    count, warnings = submit.submit(folder, retry_failed=bool(options))
    print(*warnings, f"Submitted {count:,} {'point' if count == 1 else 'points'}.", sep="\n")
    return None


def _run_one(folder: RunFolder, job: Job, token: str, name: str, *, retry_failed: bool) -> int:
    point = folder.point(job, name)
    if (state := point.state()) in (DONE, RUNNING):
        print(f"{point.path} is already {state}.")
        return 0
    if sys.stdout.isatty():
        print(f"The output goes to {point.path / LOG}", flush=True)
    folder.submissions.mkdir(exist_ok=True)
    pool.Pool(folder, job, token, retry_failed=retry_failed).run([name], [pool.Slot()])
    return 0 if point.state() in (DONE, RUNNING) else point.exit_code() or 1


def _serve(submission: Submission, arguments: list[str]) -> None:
    keep_lock_from_children()
    try:
        submit.SCHEDULERS[submission.job.scheduler].serve(submission, arguments)
    except Problem as problem:
        submission.fail(problem)
        raise
