"""Handing a submission to disBatch, as one Slurm allocation with a line for each point."""

from __future__ import annotations

import math
import shlex
from collections.abc import Mapping
from pathlib import Path

from ..._host.digests import digest
from ..._host.problem import Problem
from .. import folder as files
from ..folder import TASK_FILE, RunFolder
from ..locks import Lock
from ..points import Point
from ..recipe import Recipe
from ..submissions import Submission
from .slurm import environment
from .slurm.scheduler import SlurmScheduler, default_options, mebibytes, node_options, path_options


class DisbatchScheduler(SlurmScheduler):
    def start(self, submission: Submission, lock: Lock, variables: Mapping[str, str]) -> None:
        job, folder, names = submission.job, submission.folder, submission.points()
        program, tasks = submission.slurm.require("disBatch"), submission.path / TASK_FILE
        recipes = (Recipe(job, Point(name, folder.point(job, name).record()["values"])) for name in names)
        lines = (_task_line(folder, recipe, submission.token) for recipe in recipes)
        files.replace(tasks, "".join(lines).encode())
        size = [f"--ntasks={min(len(names), job.parallel or len(names))}", f"--cpus-per-task={job.cpus}"]
        if job.gpus:
            size.append(f"--gpus-per-task={math.ceil(job.gpus)}")
        if job.memory_bytes:
            size.append(f"--mem-per-cpu={mebibytes(job.memory_bytes / job.cpus)}")
        logs = str(_plain_folder(submission) / "disbatch")
        # It starts its engines with srun, and waits for ever if they cannot find their software.
        exports = [f"{name}={value}" for name, value in environment.EXPORT_ALL.items()]
        start = shlex.join([program, "-p", logs, TASK_FILE])
        wrapped = f"export {' '.join(exports)}; exec {start}"
        ours = [*path_options(submission, submission.path), *node_options(submission), f"--wrap={wrapped}"]
        submission.slurm.submit(submission.slurm_name(), default_options(job, ["--export=ALL", *size]), ours)


def _task_line(folder: RunFolder, recipe: Recipe, token: str) -> str:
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
