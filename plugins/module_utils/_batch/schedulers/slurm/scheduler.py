"""Handing a submission to Slurm: a sized job as its script, and a sweep as arrays."""

from __future__ import annotations

import math
import os
import shlex
import sys
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ... import folder as files
from ... import shell
from ...folder import RunFolder
from ...job import SINGLE, Job
from ...locks import Lock
from ...recipe import Recipe
from ...submissions import Submission, slurm_for
from ..base import Scheduler, detach
from . import environment, options, placement
from .commands import Limits, QueueFull, Task, Unavailable

# Leaves most of the site's job table to its other users.
MOST_QUEUED, SHARE_OF_JOBS = 5000, 4
LONGEST_PAUSE_SECONDS = 30


class SlurmScheduler(Scheduler):
    def check_placement(self, folder: RunFolder, example: Recipe) -> list[str]:
        job = example.job
        # Otherwise sbatch is about to refuse what no node can hold.
        if job.hosts or job.accelerator or job.upstream:
            placement.excluded(job, slurm_for(folder, example, folder.own))
        if 0 < job.gpus < 1:
            return [f"Slurm gives out whole GPUs, so each point of job {job.name} gets one."]
        return []

    def start(self, submission: Submission, lock: Lock, variables: Mapping[str, str]) -> None:
        if submission.job.layout == SINGLE:
            _submit_script(submission)
        elif not (arrays := Arrays(submission)).top_up():
            detach(submission, lock, os.environ, str(arrays.handed_over))

    def serve(self, submission: Submission, arguments: list[str]) -> bool:
        # After a reboot. Slurm may have had the last part, whose tasks then find their points done.
        parts = (path.name.partition("-")[2] for path in submission.path.glob("points-[0-9]*"))
        Arrays(submission, max(map(int, [arguments[0], *parts]))).feed()
        return True

    def cancel(self, submission: Submission) -> None:
        if tasks := submission.queued():
            submission.slurm.cancel(tasks)

    def cancel_point(self, submission: Submission, name: str) -> None:
        """A point that shares its allocation, or that Slurm has yet to get, sees to that itself."""
        for task in submission.tasks_for(name):
            submission.slurm.cancel_task(task)


def _submit_script(submission: Submission) -> None:
    script = submission.folder.path / submission.example.argv[-1]
    # The script's own login shell may drop a module's PATH, and `module load` would not put it back.
    slurm = submission.slurm
    own = {name: value for name, value in slurm.variables.items() if name.startswith(("SLURM_", "SBATCH_"))}
    login = shell.login_environment(without=environment.of_the_outer_job())
    before_setup = {**login, **own, "PATH": slurm.variables["PATH"]}
    replace(slurm, variables=before_setup).submit(
        submission.slurm_name(), [], [*path_options(submission, submission.folder.path), str(script)]
    )


class Arrays:
    """Queues a submission's points, as many at a time as the site takes."""

    def __init__(self, submission: Submission, handed_over: int = 0) -> None:
        self._submission, self._names = submission, submission.points()
        self.handed_over = handed_over

    def top_up(self) -> bool:
        """Return whether Slurm has had every point."""
        try:
            self._fill_the_queue()
        except Unavailable as problem:
            if not self.handed_over:
                raise
            print(problem.cause, file=sys.stderr, flush=True)
        return self.handed_over == len(self._names)

    def feed(self) -> None:
        # It outlasts any outage, and must not hold the folder's lock through one.
        self._submission = replace(self._submission, waits_for_slurm=False)
        pause = 1.0
        while True:
            with self._submission.folder.exclusively():
                if self._submission.is_cancelled() or self.top_up():
                    return
            time.sleep(pause)
            pause = min(LONGEST_PAUSE_SECONDS, pause * 1.2)

    @cached_property
    def _limits(self) -> Limits:
        return self._submission.slurm.limits()

    def _fill_the_queue(self) -> None:
        submission, largest = self._submission, self._limits.array_tasks or 1
        queued = submission.queued()
        # The controller may have taken an array just before it went down, without saying so.
        if any(task.name == submission.slurm_name(str(self.handed_over)) for task in queued):
            self.handed_over += len(submission.points(str(self.handed_over)))
        room, last_job = self._room(queued), max((task.job_id for task in queued), key=int, default=None)
        while count := max(0, min(room, largest, len(self._names) - self.handed_over)):
            try:
                last_job = self._submit(count, last_job)
            except QueueFull:
                # Limits on users and accounts cannot be read without accounting, so they are found by trying.
                largest = count // 2
                if not largest and not self.handed_over:
                    raise
                continue
            self.handed_over, room = self.handed_over + count, room - count

    def _room(self, queued: list[Task]) -> int:
        job = self._submission.job
        most = job.max_queued or max(1, min(MOST_QUEUED, self._limits.jobs // SHARE_OF_JOBS))
        if job.parallel and not self._limits.array_tasks:
            most = min(most, job.parallel)
        return most - len(queued)

    def _submit(self, count: int, after_job: str | None) -> str:
        submission, job, part = self._submission, self._submission.job, str(self.handed_over)
        submission.write_points(self._names[self.handed_over : self.handed_over + count], part)
        start = shlex.join(
            ["exec", "sh", str(submission.folder.driver_script), "task", submission.token, part]
        )
        ours, index = [*path_options(submission, submission.folder.path), *node_options(submission)], "0"
        if self._limits.array_tasks:
            index = '"$SLURM_ARRAY_TASK_ID"'
            ours.append(f"--array=0-{count - 1}" + (f"%{job.parallel}" if job.parallel else ""))
            # The throttle holds within one array, so the arrays take turns.
            if job.parallel and after_job:
                ours.append(f"--dependency=afterany:{after_job}")
        return submission.slurm.submit(
            submission.slurm_name(part), _size(job), [*ours, f"--wrap={start} {index}"]
        )


def _size(job: Job) -> list[str]:
    size = ["--nodes=1", "--ntasks=1", f"--cpus-per-task={job.cpus}"]
    if job.gpus:
        size.append(f"--gres=gpu:{math.ceil(job.gpus)}")
    if job.memory_bytes:
        size.append(f"--mem={mebibytes(job.memory_bytes)}")
    return default_options(job, size)


def default_options(job: Job, built_in: list[str]) -> list[str]:
    return options.defaults(built_in, given=job.sbatch_options, without=job.sbatch_without)


def path_options(submission: Submission, workdir: Path) -> list[str]:
    log = str(submission.log).replace("%", "%%")
    return [f"--chdir={workdir}", f"--output={log}", "--open-mode=append"]


def node_options(submission: Submission) -> list[str]:
    job, file = submission.job, submission.path / "excluded-nodes"
    if not (job.hosts or job.accelerator):
        return []
    if not file.exists():
        # In a file, since there may be thousands. With the user's, since only the last --exclude counts.
        names = [*placement.excluded(job, submission.slurm), *options.excluded(job.sbatch_options)]
        files.replace(file, "".join(f"{name}\n" for name in names).encode())
    return [f"--exclude={file}"] if file.stat().st_size else []


def mebibytes(size: float) -> str:
    return f"{math.ceil(size / 2**20)}M"
