"""Building the environments of a run's jobs, all before the first of their points."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from .._host import uv
from .._host.problem import Problem
from .._host.stages import Context
from . import environments, notices, shell, submit, waiting
from .contract import Request
from .folder import RunFolder
from .job import Job
from .point_folder import DONE
from .points import expand
from .schedulers.ray.scheduler import install_ahead


def provide(context: Context, requests: Iterable[Request]) -> None:
    requests = [request for request in requests if request.job.packages]
    # A job on Ray that waits for nothing installs its packages as it is submitted.
    on_ray = {
        one.job.packages["digest"] for one in requests if one.job.scheduler == "ray" and not one.job.upstream
    }
    for request in requests:
        job, folder = request.job, RunFolder(Path(request.job.directory))
        if job.scheduler != "ray":
            with _noting_failure(context, folder, request):
                _provide_here(context, folder, job)
        elif (
            job.packages["digest"] not in on_ray
            and not context.changes.check_mode
            and _will_wait(folder, request)
        ):
            with _noting_failure(context, folder, request):
                install_ahead(folder, job)
            on_ray.add(job.packages["digest"])


@contextlib.contextmanager
def _noting_failure(context: Context, folder: RunFolder, request: Request) -> Iterator[None]:
    """Installing may take long enough for the user to have left."""
    try:
        yield
    except Problem as problem:
        if request.state != "staged" and not context.changes.check_mode:
            with folder.exclusively():
                notices.tell_of_refusal(folder, problem)
        raise


def _provide_here(context: Context, folder: RunFolder, job: Job) -> None:
    """Only now are the passwords of the sources at hand."""
    if not environments.is_lacking(job):
        if not context.changes.check_mode:
            environments.mark_used(job)
        return
    # Results upstream may yet make a finished job run again.
    may_run = job.upstream or _has_work(folder, job)
    if may_run and context.changes.note(environments.path(job), "", f"the packages of {job.name}"):
        shell.prepare(job, folder.inputs, uv.sources(context))


def _will_wait(folder: RunFolder, request: Request) -> bool:
    is_due = request.state != "staged" and _has_work(folder, request.job)
    return is_due and not waiting.is_waiting(folder) and not submit.is_busy(folder)


def _has_work(folder: RunFolder, job: Job) -> bool:
    return any(folder.point(job, point.name).state() != DONE for point in expand(job))
