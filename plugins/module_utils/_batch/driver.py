"""Runs a staged job without Ansible.

driver.pyz FOLDER submit [OPTION]           hand what is due to the job's scheduler
driver.pyz FOLDER script                    run a sized job, when its script is started
driver.pyz FOLDER point TOKEN NAME          run a line of a TaskFile
driver.pyz FOLDER task TOKEN PART INDEX     run a task of a Slurm array
driver.pyz FOLDER serve TOKEN ...           do a scheduler's lasting work for a submission
driver.pyz FOLDER wait                      submit once the jobs upstream have finished
driver.pyz FOLDER notify NAME               post to the job's `notify` once it has ended
driver.pyz FOLDER drive TOKEN               on the fleet's Python: hand a submission's points to Ray
driver.pyz FOLDER nodes                     on the fleet's Python: describe Ray's nodes
driver.pyz FOLDER install                   on the fleet's Python: install a waiting job's packages on them
driver.pyz RECORD boot                      start again what a reboot has cut short, for a host's jobs
driver.pyz FOLDER recall TOKEN              stop the points that a dead driver left on Ray

Scripts and queued tasks of earlier releases call `submit`, `script`, `point` and `task`, and this release
calls `recall` on their drivers. Tickets call `serve`, `wait` and `notify`. So those must
not change.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path

from .._host.problem import Problem
from . import cancellations, chain, detached, pool, submit, table, waiting
from .attempts import Policy
from .folder import RunFolder
from .host_record import HostRecord
from .job import Job
from .point_folder import DONE, LOG, RUNNING
from .points import ONLY_POINT
from .schedulers.ray import ahead, offers
from .schedulers.ray import driver as ray_driver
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
        job = folder.staged_job()
        return _run_one(folder, job, Policy(f"script-{os.getpid()}", job.retries, True), ONLY_POINT)
    if verb == "wait":
        chain.wait_and_submit(folder, detached.keep_lock_from_children())
    elif verb == "notify":
        # Only this process needs HTTP and TLS.
        from . import notifier

        notifier.watch_and_post(folder, arguments[0])
    elif verb == "boot":
        detached.resume_all(HostRecord(folder.path))
    elif verb == "nodes":
        offers.show()
    elif verb == "install":
        ahead.install(folder)
    else:
        return _run_for(Submission(folder, arguments[0]), verb, arguments[1:])
    return None


def _run_for(submission: Submission, verb: str, arguments: list[str]) -> int | None:
    folder = submission.folder
    if submission.token == BY_HAND:
        job = folder.staged_job()
        return _run_one(folder, job, Policy(BY_HAND, job.retries, False), arguments[0])
    if verb in ("point", "task"):
        name = arguments[0] if verb == "point" else submission.points(arguments[0])[int(arguments[1])]
        code = _run_one(folder, submission.job, submission.policy, name)
        # Slurm's tasks have no driver to do it after them.
        if submission.job.results and submission.has_come_to_rest():
            table.write(folder)
        return code
    if verb == "recall":
        ray_driver.recall(submission)
    elif verb == "drive":
        ray_driver.drive(submission)
    else:
        _serve(submission, arguments)
    return None


def _submit(folder: RunFolder, options: list[str]) -> str | None:
    if options not in ([], ["--retry-failed"], ["--keep-cancelled"]):
        return "usage: submit.sh [--retry-failed]"
    HostRecord.of_this_user().enter(folder)
    done = chain.submit_in_turn(
        folder, retry_failed="--retry-failed" in options, keeps_cancelled="--keep-cancelled" in options
    )
    for warning in done.warnings:
        print(warning)
    if done.begins_to_wait or done.was_waiting:
        print(f"It waits for {', '.join(sorted(folder.staged_job().upstream))}.")
    elif obstacle := waiting.obstacle(folder):
        return f"It is held back: {obstacle}"
    else:
        print(f"Submitted {done.points:,} {'point' if done.points == 1 else 'points'}.")
    return None


def _run_one(folder: RunFolder, job: Job, policy: Policy, name: str) -> int:
    point = folder.point(job, name)
    if (state := point.state()) in (DONE, RUNNING):
        print(f"{point.path} is already {state}.")
        return 0
    if name in cancellations.read(folder).points:
        print(f"{point.path} was cancelled. `meshfleet retry {job.name}` runs it again.")
        return 0
    if sys.stdout.isatty():
        print(f"The output goes to {point.path / LOG}", flush=True)
    folder.submissions.mkdir(exist_ok=True)
    pool.Pool(folder, job, policy).run([name], [pool.Slot()])
    return 0 if point.state() in (DONE, RUNNING) else point.exit_code() or 1


def _serve(submission: Submission, arguments: list[str]) -> None:
    detached.keep_lock_from_children()
    is_over = True
    try:
        is_over = submit.SCHEDULERS[submission.job.scheduler].serve(submission, arguments)
        table.write(submission.folder)
    except Problem as problem:
        submission.fail(problem)
        raise
    finally:
        if is_over:
            detached.give_up_ticket(submission.folder, submission.token)
