"""Handing a submission to Slurm: as a job script, as one disBatch allocation, or as arrays."""

from __future__ import annotations

import math
import shlex
import sys
import time
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from .._host.digests import digest
from .._host.problem import Problem
from . import folder as files
from . import shell, slurm_environment, slurm_options
from .folder import TASK_FILE, RunFolder
from .job import Job
from .points import Point
from .recipe import Recipe
from .slurm_site import Limits, QueueFull, Task, Unavailable
from .submissions import Submission

# Leaves most of the site's job table to its other users.
MOST_QUEUED, SHARE_OF_JOBS = 5000, 4
LONGEST_PAUSE_SECONDS = 30


def task_line(folder: RunFolder, recipe: Recipe, token: str) -> str:
    """A line for disBatch. It goes through the driver, which takes the point's lock and records its end."""
    through = shlex.join(["sh", str(folder.driver_script), "point", token, recipe.point.name])
    return f"{through} {_comment(recipe)}\n"


def by_hand_line(folder: RunFolder, recipe: Recipe, token: str) -> str:
    """A line of the run folder's own TaskFile, which may have been copied or moved with it.

    No program tells a line which file it is from. So it looks for its own mark in the current folder's.
    """
    find = f"grep -qs {digest(str(folder.path))[:12]} {TASK_FILE} || cd {shlex.quote(str(folder.path))}"
    driver = f'"$PWD/{folder.driver_script.relative_to(folder.path)}"'
    return f"{find} && sh {driver} {shlex.join(['point', token, recipe.point.name])} {_comment(recipe)}\n"


def _comment(recipe: Recipe) -> str:
    return f"# {' '.join(shlex.join(recipe.argv).split())}"


def submit_script(submission: Submission) -> None:
    script = submission.folder.path / submission.example.argv[-1]
    # The script's own login shell may drop a module's PATH, and `module load` would not put it back.
    slurm = submission.slurm
    own = {name: value for name, value in slurm.variables.items() if name.startswith(("SLURM_", "SBATCH_"))}
    login = shell.login_environment(without=slurm_environment.of_the_outer_job())
    before_setup = {**login, **own, "PATH": slurm.variables["PATH"]}
    replace(slurm, variables=before_setup).submit(
        submission.slurm_name(), [], [*_places(submission), str(script)]
    )


def submit_disbatch(submission: Submission) -> None:
    job, folder, names = submission.job, submission.folder, submission.points()
    program, tasks = submission.slurm.require("disBatch"), submission.path / TASK_FILE
    recipes = (Recipe(job, Point(name, folder.point(job, name).record()["values"])) for name in names)
    files.replace(tasks, "".join(task_line(folder, recipe, submission.token) for recipe in recipes).encode())
    size = [f"--ntasks={min(len(names), job.parallel or len(names))}", f"--cpus-per-task={job.cpus}"]
    if job.gpus:
        size.append(f"--gpus-per-task={job.gpus}")
    if job.memory_bytes:
        size.append(f"--mem-per-cpu={_mebibytes(job.memory_bytes / job.cpus)}")
    logs = str(_plain_folder(submission) / "disbatch")
    # It starts its engines with srun, and waits for ever if they cannot find their software.
    exports = [f"{name}={value}" for name, value in slurm_environment.EXPORT_ALL.items()]
    start = shlex.join([program, "-p", logs, TASK_FILE])
    wrapped = f"export {' '.join(exports)}; exec {start}"
    ours = [f"--chdir={submission.path}", *_places(submission)[1:], f"--wrap={wrapped}"]
    submission.slurm.submit(submission.slurm_name(), _defaults(job, ["--export=ALL", *size]), ours)


def _plain_folder(submission: Submission) -> Path:
    """disBatch pastes the real path of its own files into a script, unquoted."""
    for folder in (submission.path, Path.home() / ".cache/meshfleet" / submission.token):
        if shlex.quote(real := str(folder.resolve())) == real:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            return folder
    raise Problem(
        "disBatch cannot work in a folder with spaces or quotes in its path, and your home has them too.",
        "Give the job a plainer `directory`, or use `scheduler: slurm`.",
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
                if self._submission.has("cancelled") or self.top_up():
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
        room, before = self._room(queued), max((task.job_id for task in queued), key=int, default=None)
        while count := max(0, min(room, largest, len(self._names) - self.handed_over)):
            try:
                before = self._submit(count, before)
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

    def _submit(self, count: int, before: str | None) -> str:
        submission, job, part = self._submission, self._submission.job, str(self.handed_over)
        submission.write_points(self._names[self.handed_over : self.handed_over + count], part)
        start = shlex.join(
            ["exec", "sh", str(submission.folder.driver_script), "task", submission.token, part]
        )
        ours, index = _places(submission), "0"
        if self._limits.array_tasks:
            index = '"$SLURM_ARRAY_TASK_ID"'
            ours.append(f"--array=0-{count - 1}" + (f"%{job.parallel}" if job.parallel else ""))
            # The throttle holds within one array, so the arrays take turns.
            if job.parallel and before:
                ours.append(f"--dependency=afterany:{before}")
        return submission.slurm.submit(
            submission.slurm_name(part), _size(job), [*ours, f"--wrap={start} {index}"]
        )


def _size(job: Job) -> list[str]:
    size = ["--nodes=1", "--ntasks=1", f"--cpus-per-task={job.cpus}"]
    if job.gpus:
        size.append(f"--gres=gpu:{job.gpus}")
    if job.memory_bytes:
        size.append(f"--mem={_mebibytes(job.memory_bytes)}")
    return _defaults(job, size)


def _defaults(job: Job, built_in: list[str]) -> list[str]:
    return slurm_options.defaults(built_in, given=job.sbatch_options, without=job.sbatch_without)


def _places(submission: Submission) -> list[str]:
    log = str(submission.log).replace("%", "%%")
    return [f"--chdir={submission.folder.path}", f"--output={log}", "--open-mode=append"]


def _mebibytes(size: float) -> str:
    return f"{math.ceil(size / 2**20)}M"
