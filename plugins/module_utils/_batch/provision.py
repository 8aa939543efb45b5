"""Building the environments of a run's jobs, all before the first of their points."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from .._host import uv
from .._host.stages import Context
from . import environments, shell
from .folder import RunFolder
from .job import Job
from .point_folder import DONE
from .points import expand


def provide(context: Context, jobs: Iterable[Job]) -> None:
    """Only here are the passwords of the sources at hand. Ray's nodes build their own."""
    for job in (job for job in jobs if job.packages and job.scheduler != "ray"):
        folder = RunFolder(Path(job.directory))
        if not environments.is_lacking(job):
            if not context.changes.check_mode:
                environments.mark_used(job)
        elif _may_run(folder, job) and context.changes.note(
            environments.path(job), "", f"the packages of {job.name}"
        ):
            shell.prepare(job, folder.inputs, uv.sources(context))


def _may_run(folder: RunFolder, job: Job) -> bool:
    """Results upstream may yet make a finished job run again."""
    return bool(job.upstream) or any(folder.point(job, point.name).state() != DONE for point in expand(job))
