"""What status.yml shows of a host's jobs. It looks at every point, and writes nothing."""

from __future__ import annotations

from dataclasses import replace

from .._host.problem import as_problem
from . import overview
from .contract import JobSummary, Progress, Scope
from .overview import Listed
from .status import Watcher
from .table import Table


def within(scope: Scope) -> list[JobSummary]:
    outages: dict[str, str] = {}
    return [
        _summary(one, outages)
        for index, one in enumerate(overview.listed(scope.directories))
        if index < len(scope.directories) or not scope.only or one.name in scope.only
    ]


def _summary(one: Listed, outages: dict[str, str]) -> JobSummary:
    unread = JobSummary(
        name=one.name,
        scheduler=one.scheduler,
        points=0,
        nodes=None,
        layout="",
        wanted="",
        fetch_to=None,
        owner="",
        progress=Progress(str(one.folder.path)),
        problem=one.problem,
    )
    if not (job := one.job):
        return unread
    try:
        progress, ranking = Watcher(one.folder).look(outages), None
        if job.results and progress.done:
            table = Table(one.folder, job)
            ranking = replace(table.ranking(""), sample=table.sample())
    except Exception as error:
        return replace(unread, problem=as_problem(error))
    return replace(
        unread,
        points=job.size,
        nodes=job.nodes,
        progress=progress,
        has_results=bool(job.results),
        ranking=ranking,
    )
