"""Bringing a host's jobs to the states asked for. Every refusal of staging comes before the first write."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._host.changes import Changes
from .._host.problem import Problem
from . import inputs, staging, status, submit, top_files
from .folder import RunFolder
from .job import Request
from .submissions import Queue
from .survey import Plan, survey


class Staging:
    def __init__(self, request: Request) -> None:
        self.folder = RunFolder(Path(request.job.directory))
        self._inputs = inputs.survey(self.folder, request)
        self.job = replace(request.job, inputs=self._inputs.name, input_names=self._inputs.top_names)
        self.request = replace(request, job=self.job)
        self.plan = survey(self.folder, self.request, self._inputs)
        self._top = top_files.wanted(self.folder, self.request, self._inputs)

    @property
    def lacks_inputs(self) -> bool:
        return bool(self.request.sent) and not self._inputs.is_stored(self.folder)

    def apply(self, changes: Changes, archive: str | None) -> None:
        summary = _summary(self.plan, top_files.outdated(self.folder, self._top))
        if not summary or not changes.note(self.folder.path, "", summary):
            return
        staging.claim(self.folder)
        with self.folder.exclusively():
            # Another run may have been here since the first look.
            self.plan = survey(self.folder, self.request, self._inputs)
            self._inputs.store(self.folder, self.request, archive)
            staging.write_points(self.folder, self.job, self.plan)
            top_files.write(self.folder, self._top)


def converge(changes: Changes, requests: list[Request], archives: dict[str, str]) -> dict[str, Any]:
    """`archives` hold input files, by directory. If one is lacking, the reply only asks for it."""
    stagings = _survey_all([request for request in requests if request.state != "cancelled"])
    lacking = [
        one.job.directory for one in stagings if one.lacks_inputs and one.job.directory not in archives
    ]
    if lacking and not changes.check_mode:
        return {"lacking": lacking}
    folders = [RunFolder(Path(request.job.directory)) for request in requests]
    for request, folder in zip(requests, folders):
        if (
            request.state == "cancelled"
            and submit.active(folder)
            and changes.note(folder.path, "", "cancelled")
        ):
            submit.cancel(folder)
    for one in stagings:
        one.apply(changes, archives.get(one.job.directory))
    warnings = [
        warning for one in stagings if one.request.state != "staged" for warning in _submit(changes, one)
    ]
    return {"jobs": status.watch(folders, 0), "warnings": warnings}


def _survey_all(requests: list[Request]) -> list[Staging]:
    stagings, problems = [], []
    for request in requests:
        try:
            stagings.append(Staging(request))
        except Problem as problem:
            problems.append(problem)
    if problems:
        raise Problem("\n".join([*map(str, problems[:-1]), problems[-1].cause]), problems[-1].remedy)
    return stagings


def _submit(changes: Changes, one: Staging) -> list[str]:
    retry, warnings = one.request.retry_failed, list[str]()
    if changes.check_mode:
        count = len(submit.due(one.folder, one.job, Queue(one.folder), retry_failed=retry))
    else:
        count, warnings = submit.submit(one.folder, retry_failed=retry)
    if count:
        changes.note(one.folder.path, "", f"{count:,} submitted to {one.job.scheduler}")
    return warnings


def _summary(plan: Plan, outdated: list[Path]) -> str:
    counts = {"new": plan.new, **Counter(step.value for step in plan.steps.values())}
    lines = [f"points, {what}: {count:,}" for what, count in counts.items() if count]
    return "\n".join([*lines, *(f"written: {path.name}" for path in outdated)])
