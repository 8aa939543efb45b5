"""Bringing a host's jobs to the states asked for. Every refusal of staging comes before the first write."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from .._host.changes import Changes
from .._host.problem import Problem
from .._host.stages import Context
from . import (
    adoption,
    cancelling,
    chain,
    command_files,
    notices,
    provision,
    relocation,
    results,
    staging,
    status,
    store,
    submit,
    summary,
    table,
    top_files,
    waiting,
)
from .comparison import NeedsVersion1
from .contract import Converged, Desired, Listing, Request
from .folder import RunFolder
from .host_record import HostRecord
from .inputs import InputSet
from .survey import Plan, survey
from .tracking import Readings


class Staging:
    def __init__(self, request: Request, readings: Readings) -> None:
        self.folder = RunFolder(Path(request.job.directory))
        self._inputs = InputSet(self.folder, request, readings)
        self.job, self.request = self._inputs.job, self._inputs.request
        self.plan = survey(self.folder, self._inputs)
        self._top = top_files.wanted(self.folder, self._inputs)
        self.is_stored = self._inputs.store.is_whole()

    def apply(self, changes: Changes, archive: str | None) -> None:
        folder, inputs = self.folder, self._inputs
        outdated = top_files.outdated(folder, self._top)
        if not self.is_stored:
            outdated.append(folder.inputs)
        description = _describe(self.plan, outdated)
        if description and changes.note(folder.path, "", description):
            staging.claim(folder)
            with folder.exclusively():
                self._write(archive)
        elif not changes.check_mode and not inputs.is_remembered:
            with folder.exclusively():
                inputs.remember()
        # Neither the diff nor the folder's other files show the URL.
        if self.request.notify != notices.url(folder) and changes.note(folder.path, "", "written: notify"):
            with folder.exclusively():
                self._store_url()

    def _store_url(self) -> None:
        notices.store_url(self.folder, self.request.notify)
        if self.request.notify and (waiting.is_waiting(self.folder) or submit.is_busy(self.folder)):
            notices.expect(self.folder)

    def _write(self, archive: str | None) -> None:
        folder, inputs = self.folder, self._inputs
        notices.close_if_at_rest(folder)
        # Another run may have been here since the first look.
        self.plan = survey(folder, inputs)
        if self.plan.adopts:
            adoption.keep_top_files(folder)
        relocation.settle(folder)
        if not self.is_stored and not inputs.store.is_whole():
            inputs.fill_store(archive)
        staging.write_points(folder, inputs, self.plan)
        inputs.remember()
        top_files.write(folder, self._top)


def converge(context: Context, desired: Desired) -> Converged:
    """If the controller must send more, the reply only asks for that."""
    changes, requests = context.changes, desired.requests
    to_stage = [request for request in requests if request.state != "cancelled"]
    # Before any survey, which would read all the linked data once more.
    if not (desired.archive or changes.check_mode) and (lacking := _lacking(to_stage)):
        return Converged(lacking=lacking)
    try:
        stagings = _survey_all(to_stage)
    except NeedsVersion1:
        return Converged(needs_version_1=True)
    folders = [RunFolder(Path(request.job.directory)) for request in requests]
    # Downstream first, or a job would be held back in the moment before it is cancelled.
    for request, folder in reversed(list(zip(requests, folders))):
        if (
            request.state == "cancelled"
            and cancelling.active(folder)
            and changes.note(folder.path, "", "cancelled")
        ):
            cancelling.cancel(folder)
    for one in stagings:
        one.apply(changes, desired.archive)
    if folders and not changes.check_mode:
        HostRecord.of_this_user().update(folders)
    provision.provide(context, [one.request for one in stagings])
    context.warnings.extend(_submit_all(changes, stagings))
    progress = status.watch(folders, 0)
    staged = [one.directory for one in progress if one.staged]
    fetching = {path: only for path, only in desired.fetching.items() if path in staged}
    stamps = {path: results.stamp_digest(RunFolder(Path(path)), only) for path, only in fetching.items()}
    rankings = table.write_all(staged, check_mode=changes.check_mode)
    if not changes.check_mode:
        for folder in folders:
            summary.refresh(folder)
    lacks_command = bool(desired.command) and not command_files.is_current(desired.command)
    return Converged(progress, stamps, rankings=rankings, lacks_command=lacks_command)


def _lacking(requests: list[Request]) -> list[str]:
    """The checksums of the controller's files that a job's folder does not have yet."""
    lacking: set[str] = set()
    for request in requests:
        wanted = set(Listing.of(request.sent.values()).shared_checksums.values())
        lacking |= wanted - store.find(RunFolder(Path(request.job.directory)).inputs, wanted).keys()
    return sorted(lacking)


def _survey_all(requests: list[Request]) -> list[Staging]:
    stagings, problems, readings = [], [], Readings()
    for request in requests:
        try:
            stagings.append(Staging(request, readings))
        except NeedsVersion1:
            raise
        except Problem as problem:
            problems.append(problem)
    if problems:
        raise Problem("\n".join([*map(str, problems[:-1]), problems[-1].cause]), problems[-1].remedy)
    return stagings


def _submit_all(changes: Changes, stagings: list[Staging]) -> list[str]:
    """They come with the jobs upstream first. Return any warnings."""
    wanted, warnings = [one for one in stagings if one.request.state != "staged"], list[str]()
    if not changes.check_mode:
        # So that no part of a chain starts whose end could not run.
        for one in wanted:
            if one.job.upstream and (one.plan.new or one.plan.steps):
                submit.check_ahead(one.folder, one.job)
    for one in wanted:
        if changes.check_mode:
            done = chain.preview(one.folder, one.job, retry_failed=one.request.retry_failed)
        else:
            done = chain.submit_in_turn(one.folder, retry_failed=one.request.retry_failed)
        if done.points:
            changes.note(one.folder.path, "", f"{done.points:,} submitted to {one.job.scheduler}")
        elif done.begins_to_wait:
            changes.note(one.folder.path, "", f"waits for {', '.join(sorted(one.job.upstream))}")
        warnings += done.warnings
    return list(dict.fromkeys(warnings))


def _describe(plan: Plan, outdated: list[Path]) -> str:
    counts = {"new": plan.new, **Counter(step.value for step in plan.steps.values())}
    lines = [f"points, {what}: {count:,}" for what, count in counts.items() if count]
    return "\n".join([*lines, *(f"written: {path.name}" for path in outdated)])
