"""Starting and cancelling a staged job's work. What is started outlives its caller."""

from __future__ import annotations

import os
import subprocess
from collections import defaultdict
from pathlib import Path

from .._host.host import Host, run_command, wait_for
from .._host.problem import Problem
from . import pool, redaction, relocation, shell, slurm, stopping
from .folder import RunFolder
from .job import SINGLE, Job
from .locks import Lock
from .point_folder import DONE, FAILED, INTERRUPTED, RUNNING, PointFolder
from .points import ONLY_POINT, Point, expand
from .recipe import Recipe
from .store import Store
from .submissions import Queue, Submission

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
        variables = dict(os.environ) if job.scheduler == "ray" else _check_here(folder, job, names[0])
        submission = Submission.create(folder, job, names, retry_failed=retry_failed)
        lock = folder.locks.take(submission.token)
        assert lock, "the token is new"
        try:
            _hand_over(submission, lock, variables)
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
    return bool(running or Queue(folder).alive or _left_on_ray(folder, job) or stopping.strays(interrupted))


def cancel(folder: RunFolder) -> None:
    with folder.exclusively():
        relocation.settle(folder)
        job, queue = folder.staged_job(), Queue(folder)
        for submission in queue.alive:
            submission.mark("cancelled")
            if tasks := submission.queued():
                submission.slurm.cancel(tasks)
        for submission in _left_on_ray(folder, job):
            if not run_command([*_ray_python(job), *_verb(submission, "recall")], timeout=CANCEL_SECONDS).ok:
                raise Problem(f"Ray cannot be told to stop job {job.name}.", "Run status.yml.")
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


def _left_on_ray(folder: RunFolder, job: Job) -> list[Submission]:
    """The submissions whose driver died while their points ran."""
    return [
        submission
        for submission in Queue(folder).over
        if submission.job.scheduler == "ray"
        and not submission.has("cancelled")
        and any(folder.point(job, name).state() == INTERRUPTED for name in submission.points())
    ]


def _check_here(folder: RunFolder, job: Job, name: str) -> dict[str, str]:
    place = folder.point(job, name)
    recipe = Recipe(job, Point(name, place.record()["values"]))
    variables = shell.environment(recipe, folder.inputs)
    shell.check(recipe, folder.inputs, variables)
    if job.scheduler == "local":
        pool.slots(job, Host())
    return variables


def _hand_over(submission: Submission, lock: Lock, variables: dict[str, str]) -> None:
    job = submission.job
    if job.scheduler == "local":
        _detach([*job.python, *_verb(submission, "pool")], submission, lock, variables)
    elif job.scheduler == "ray":
        driver = _detach([*_ray_python(job), *_verb(submission, "ray")], submission, lock, variables)
        wait_for(lambda: submission.has("ready") or driver.poll() is not None, float("inf"), 0.05)
        if not submission.has("ready"):
            said = " ".join(redaction.tail(job, submission.log))
            raise submission.problem() or Problem(f"Could not start on Ray: {said}", "Run status.yml.")
    elif job.scheduler == "disbatch":
        slurm.submit_disbatch(submission)
    elif job.layout == SINGLE:
        slurm.submit_script(submission)
    elif not (arrays := slurm.Arrays(submission)).top_up():
        feed = [*job.python, *_verb(submission, "feed"), str(arrays.handed_over)]
        _detach(feed, submission, lock, dict(os.environ))


def _verb(submission: Submission, verb: str) -> list[str]:
    return ["-I", str(submission.folder.driver), str(submission.folder.path), verb, submission.token]


def _ray_python(job: Job) -> list[str]:
    launcher = next((path for path in job.ray_launchers if Path(path).is_file()), None)
    if not launcher:
        raise Problem(
            f"Job {job.name} is for Ray, and this host is not a node of the cluster.",
            "Put one of the Ray hosts in the group batch, and run site.yml first.",
        )
    # A driver would retry a dead head for many minutes.
    health = run_command([launcher, "ray", "health-check"], timeout=30)
    if not health.ok:
        raise Problem(f"The Ray head does not answer: {health.complaint}", "Run site.yml.")
    return [launcher, "python"]


def _detach(
    argv: list[str], submission: Submission, lock: Lock, variables: dict[str, str]
) -> subprocess.Popen[bytes]:
    """The process holds the submission's lock for as long as it lives."""
    with submission.log.open("ab") as log:
        return subprocess.Popen(
            argv,
            cwd=submission.path,
            env={**variables, "MESHFLEET_LOCK": str(lock.descriptor)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[lock.descriptor],
            start_new_session=True,
        )
