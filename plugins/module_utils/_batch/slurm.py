"""Handing a submission to Slurm: as a job script, as one disBatch allocation, or as arrays."""

from __future__ import annotations

import math
import shlex
import time
from dataclasses import replace
from pathlib import Path

from .._host.problem import Problem
from . import folder as files
from . import shell
from .folder import TASK_FILE, RunFolder
from .job import Job
from .points import Point
from .recipe import Recipe
from .slurm_site import QueueFull
from .submissions import Submission

# Leaves most of the site's job table to its other users.
MOST_QUEUED, SHARE_OF_JOBS = 5000, 4
LONGEST_PAUSE_SECONDS = 30


def task_line(folder: RunFolder, recipe: Recipe, token: str) -> str:
    """A line for disBatch. It goes through the driver, which takes the point's lock and records its end."""
    through = shlex.join(["sh", str(folder.driver_script), "point", token, recipe.point.name])
    return f"{through} # {' '.join(shlex.join(recipe.argv).split())}\n"


def submit_script(submission: Submission) -> None:
    script = submission.folder.path / submission.example.argv[-1]
    # The script's own login shell may drop a module's PATH, and `module load` would not put it back.
    slurm = submission.slurm
    own = {name: value for name, value in slurm.variables.items() if name.startswith(("SLURM_", "SBATCH_"))}
    before_setup = {**shell.login_environment(), **own, "PATH": slurm.variables["PATH"]}
    replace(slurm, variables=before_setup).submit(
        submission.slurm_name(), [], [*_places(submission), str(script)]
    )


def submit_disbatch(submission: Submission) -> None:
    job, folder, names = submission.job, submission.folder, submission.points()
    program, tasks = submission.slurm.require("disBatch"), submission.path / TASK_FILE
    recipes = (Recipe(job, Point(name, folder.point(job, name).record()["values"])) for name in names)
    files.replace(tasks, "".join(task_line(folder, recipe, submission.token) for recipe in recipes).encode())
    size = ["-n", str(min(len(names), job.parallel or len(names))), "-c", str(job.cpus)]
    size += [f"--gpus-per-task={job.gpus}"] * bool(job.gpus)
    size += [f"--mem-per-cpu={_mebibytes(job.memory_bytes / job.cpus)}"] * bool(job.memory_bytes)
    logs = str(_plain_folder(submission) / "disbatch")
    ours = [f"--chdir={submission.path}", *_places(submission)[1:], program, "-p", logs, TASK_FILE]
    submission.slurm.submit(submission.slurm_name(), ["--export=ALL", *size], ours)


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
        self._limits = submission.slurm.limits()
        self._most = submission.job.max_queued or max(1, min(MOST_QUEUED, self._limits.jobs // SHARE_OF_JOBS))
        self.handed_over = handed_over

    def top_up(self) -> bool:
        """Return whether Slurm has had every point."""
        job, queued = self._submission.job, self._submission.queued()
        room = self._most - len(queued)
        if job.parallel and not self._limits.array_tasks:
            room = min(room, job.parallel - len(queued))
        largest, before = (
            self._limits.array_tasks or 1,
            max((t.job_id for t in queued), key=int, default=None),
        )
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
        return self.handed_over == len(self._names)

    def feed(self) -> None:
        pause = 1.0
        while True:
            with self._submission.folder.exclusively():
                if self._submission.has("cancelled") or self.top_up():
                    return
            time.sleep(pause)
            pause = min(LONGEST_PAUSE_SECONDS, pause * 1.2)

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
            ours += [f"--dependency=afterany:{before}"] * bool(job.parallel and before)
        return submission.slurm.submit(
            submission.slurm_name(part), _size(job), [*ours, f"--wrap={start} {index}"]
        )


def _size(job: Job) -> list[str]:
    size = ["--nodes=1", "--ntasks=1", f"--cpus-per-task={job.cpus}"]
    size += [f"--gres=gpu:{job.gpus}"] * bool(job.gpus)
    return size + [f"--mem={_mebibytes(job.memory_bytes)}"] * bool(job.memory_bytes)


def _places(submission: Submission) -> list[str]:
    log = str(submission.log).replace("%", "%%")
    return [f"--chdir={submission.folder.path}", f"--output={log}", "--open-mode=append"]


def _mebibytes(size: float) -> str:
    return f"{math.ceil(size / 2**20)}M"
