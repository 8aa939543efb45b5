"""What staging would do to each point of a run folder. It writes nothing."""

from __future__ import annotations

import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

from .._host.digests import digest
from .._host.problem import Problem
from . import adoption, submissions
from .comparison import Comparison
from .contract import Request
from .folder import OWN, RunFolder, top_names
from .inputs import InputSet
from .job import SINGLE, START_TIMES
from .point_folder import ATTEMPT, DONE, PREFIX, RUNNING, STARTED, PointFolder
from .points import ONLY_POINT, Point, expand
from .recipe import Recipe
from .tracking import MISSING
from .workspace import staged_names

MOST_SHOWN = 5


class Step(Enum):
    REWRITE = "files rewritten"
    RESTART = "changed, earlier output set aside"
    KEEP = "result kept"
    RENEW = "unchanged, record renewed"
    RETIRE = "outside the sweep and changed, result set aside"


@dataclass
class Plan:
    new: int = 0
    existing: set[str] = field(default_factory=set)
    steps: dict[str, Step] = field(default_factory=dict)
    # Whether the old tool's files have yet to be put aside.
    adopts: bool = False


def stamp(generated: Mapping[str, str], store: str) -> str:
    """Unlike the fingerprint, it changes with any byte that a point's folder is given."""
    return digest([generated, store])


def survey(folder: RunFolder, inputs: InputSet) -> Plan:
    request, job, points = inputs.request, inputs.job, folder.points(inputs.job)
    plan = Plan(adopts=_check_ownership(folder, request))
    if job.layout == SINGLE:
        plan.existing = {ONLY_POINT} if folder.own.is_dir() else set()
    elif points.is_dir():
        plan.existing = set(os.listdir(points)) - {OWN}  # noqa: PTH208 (there may be a million)
    if not plan.existing:
        plan.new = job.size
        return plan
    surveyor = _Surveyor(folder, inputs, adopting=plan.adopts or folder.adopted.is_dir())
    outside = set(plan.existing) if request.on_change == "redo" else set()
    for point in expand(job):
        outside.discard(point.name)
        if point.name not in plan.existing:
            plan.new += 1
        elif step := surveyor.step(Recipe(job, point), folder.point(job, point.name)):
            plan.steps[point.name] = step
    plan.steps.update((name, Step.RETIRE) for name in outside if surveyor.is_stale(folder.point(job, name)))
    surveyor.refuse_any()
    return plan


def _check_ownership(folder: RunFolder, request: Request) -> bool:
    job, path = request.job, folder.path
    remedy = "Give the job a new or empty `directory`."
    if os.path.lexists(path) and not path.is_dir():
        raise Problem(f"{path} is not a folder.", remedy)
    earlier = folder.stored_job()
    if earlier and (earlier.name, earlier.layout) != (job.name, job.layout):
        raise Problem(f"{path} belongs to another job, {earlier.name}.", remedy)
    is_old = job.layout == START_TIMES and adoption.is_adoptable(path)
    if request.adopt and is_old and not earlier and not folder.id_file.exists():
        return not folder.adopted.is_dir()
    if path.is_dir() and any(path.iterdir()) and not folder.own.is_dir():
        if is_old:
            remedy += " To take over this folder of ringdown_pipe's with its results, set `adopt: true`."
        raise Problem(f"{path} has files in it, and meshfleet did not make it.", remedy)
    return False


class _Surveyor:
    def __init__(self, folder: RunFolder, inputs: InputSet, *, adopting: bool) -> None:
        self._folder, self._inputs, self._request, self._adopting = folder, inputs, inputs.request, adopting
        self._comparison = Comparison(folder, inputs)
        self._finished: list[tuple[str, list[str]]] = []
        self._busy: list[tuple[str, list[str]]] = []

    def step(self, recipe: Recipe, point: PointFolder) -> Step | None:
        record, store = point.record(), recipe.job.inputs
        if not record:
            return self._unrecorded(recipe, point)
        changes = self._comparison.changes(record, recipe)
        is_current = (record["inputs"], record.get("named")) == (store, self._inputs.named.of(recipe))
        if not changes and is_current and record["stamp"] == stamp(recipe.files, store):
            return None
        state = point.state()
        if state == DONE and changes:
            return self._changed_result(point, changes)
        if state == DONE:
            return None if is_current else Step.RENEW
        if state == RUNNING or self._queue.holds(point):
            if changes:
                self._busy.append((point.name, changes))
            return None
        return Step.RESTART if changes else Step.REWRITE

    def is_stale(self, point: PointFolder) -> bool:
        """Whether this is a result that the job would no longer give."""
        record = point.record()
        if not record or point.state() != DONE:
            return False
        try:
            return bool(
                self._comparison.changes(
                    record, Recipe(self._inputs.job, Point(point.name, record["values"]))
                )
            )
        except KeyError:
            # It lacks a value that the command now uses.
            return True

    def refuse_any(self) -> None:
        name = self._request.job.name
        if self._busy:
            raise Problem(
                f"Job {name} has changed under {_examples(self._busy, 'running or queued')}.",
                "Wait for the job, or run once with `state: cancelled`. Or give it a new `directory`."
                + _how_to_untrack(self._busy),
            )
        if self._finished:
            raise Problem(
                f"Job {name} has changed under {_examples(self._finished, 'finished')}.",
                "To run them again and set their results aside, add -e batch_on_change=redo. If the results "
                "still hold, add -e batch_on_change=keep. Or undo the change, or give the job a new "
                "`directory`." + _how_to_untrack(self._finished),
            )

    @functools.cached_property
    def _queue(self) -> submissions.Queue:
        return submissions.Queue(self._folder)

    def _changed_result(self, point: PointFolder, changes: list[str]) -> Step | None:
        step = {"keep": Step.KEEP, "redo": Step.RESTART}.get(self._request.on_change)
        if not step:
            self._finished.append((point.name, changes))
        if step is Step.RESTART and (gone := next(filter(self._is_missing, changes), None)):
            raise Problem(
                f"Job {self._request.job.name} needs {gone}, which is missing, so it cannot be redone.",
                "Put the data back, or set `on_change` to `keep`.",
            )
        return step

    def _is_missing(self, change: str) -> bool:
        return change in self._request.job.needs and self._inputs.checksums.get(change) == MISSING

    def _unrecorded(self, recipe: Recipe, point: PointFolder) -> Step | None:
        if self._adopting and adoption.has_result(point.path):
            changes = adoption.differences(point.path, recipe)
            return self._changed_result(point, changes) if changes else Step.KEEP
        if point.path.is_dir():
            entries, ours = point.entries(), {*staged_names(recipe.job), *top_names(recipe.job)}
            if self._adopting or STARTED in entries or point.exit_code() is not None:
                return Step.RESTART
            # Staging was cut short here.
            if all(name in ours or name.startswith((PREFIX, ATTEMPT)) for name in entries):
                return Step.REWRITE
        raise Problem(f"{point.path} exists, and meshfleet did not make it.", "Move it away.")


def _examples(points: list[tuple[str, list[str]]], kind: str) -> str:
    name, changes = points[0]
    count = f"{len(points):,} {kind} {'point' if len(points) == 1 else 'points'}"
    return f"{count}. For {name}, this differs: {', '.join(changes[:MOST_SHOWN])}"


def _how_to_untrack(points: list[tuple[str, list[str]]]) -> str:
    if not any(change.startswith("/") for _, changes in points for change in changes):
        return ""
    return (
        " If the job itself writes there, list that path under `links` as NAME: {path: PATH, track: false}."
    )
