"""Runs a staged job without Ansible.

driver.pyz FOLDER submit [--retry-failed]   hand what is due to the job's scheduler
driver.pyz FOLDER script                    run a sized job, when its script is started
driver.pyz FOLDER point TOKEN NAME          run a line of a TaskFile
driver.pyz FOLDER task TOKEN PART INDEX     run a task of a Slurm array
driver.pyz FOLDER pool|ray|feed|recall TOKEN ...   serve a submission
"""

from __future__ import annotations

import contextlib
import os
import resource
import sys
from pathlib import Path

from .._host.host import Host
from .._host.problem import Problem
from . import pool, ray_driver, slurm, submit
from .folder import RunFolder
from .job import Job
from .point_folder import DONE, LOG, RUNNING
from .points import ONLY_POINT
from .submissions import Submission

BY_HAND = "by-hand"
# Each has a few files open, and the usual limit is 1,024.
MANY_SLOTS = 150


def main() -> None:
    path, verb, *arguments = sys.argv[1:]
    folder = RunFolder(Path(path))
    try:
        if verb == "submit":
            sys.exit(_submit(folder, arguments))
        if verb == "script":
            sys.exit(
                _run_one(folder, folder.staged_job(), f"script-{os.getpid()}", ONLY_POINT, retry_failed=True)
            )
        submission = Submission(folder, arguments.pop(0))
        if verb == "point" and submission.token == BY_HAND:
            sys.exit(_run_one(folder, folder.staged_job(), BY_HAND, arguments[0], retry_failed=False))
        if verb in ("point", "task"):
            name = arguments[0] if verb == "point" else submission.points(arguments[0])[int(arguments[1])]
            sys.exit(
                _run_one(folder, submission.job, submission.token, name, retry_failed=submission.retry_failed)
            )
        _serve(submission, verb, arguments)
    except Problem as problem:
        sys.exit(str(problem))


def _submit(folder: RunFolder, options: list[str]) -> str | None:
    if options not in ([], ["--retry-failed"]):
        return "usage: submit.sh [--retry-failed]"
    count, warnings = submit.submit(folder, retry_failed=bool(options))
    print(*warnings, f"Submitted {count:,} point{'s' * (count != 1)}.", sep="\n")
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


def _serve(submission: Submission, verb: str, arguments: list[str]) -> None:
    if "MESHFLEET_LOCK" in os.environ:
        # The submission ends with this process, whatever Ray leaves behind.
        os.set_inheritable(int(os.environ.pop("MESHFLEET_LOCK")), False)
    job = submission.job

    def cancelled() -> bool:
        return submission.has("cancelled")

    try:
        if verb == "pool":
            with pool.turn(submission.folder, job, cancelled) as shared_locks:
                workers = pool.Pool(
                    submission.folder, job, submission.token, retry_failed=submission.retry_failed
                )
                slots = pool.slots(job, Host())
                if len(slots) > MANY_SLOTS:
                    _allow_a_lock_for_every_slot()
                workers.run(submission.points(), slots, cancelled, shared_locks)
        elif verb == "feed":
            slurm.Arrays(submission, int(arguments[0])).feed()
        elif verb == "recall":
            ray_driver.Driver(submission).recall()
        else:
            _allow_a_lock_for_every_slot()
            ray_driver.drive(submission)
    except Problem as problem:
        submission.fail(problem)
        raise


def _allow_a_lock_for_every_slot() -> None:
    with contextlib.suppress(ValueError, OSError):
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
