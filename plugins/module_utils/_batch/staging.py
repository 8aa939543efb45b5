"""Writing a plan into a run folder. A point's record is written last, to show that its files are whole."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path

from .._host.problem import Problem
from . import folder as files
from . import stopping, submissions, workspace
from .folder import RunFolder
from .inputs import InputSet
from .point_folder import DONE, INTERRUPTED, RECORD, RECORD_VERSION, STARTED, WAITING, Record
from .points import Point, expand
from .recipe import Recipe
from .survey import Plan, Step, stamp
from .workspace import Workspace


def claim(folder: RunFolder) -> None:
    # Closed to other users, since configs and logs may hold secrets.
    folder.path.mkdir(mode=0o770, parents=True, exist_ok=True)
    folder.own.mkdir(mode=0o700, exist_ok=True)


def write_points(folder: RunFolder, inputs: InputSet, plan: Plan) -> None:
    if plan.steps:
        submissions.end_those_that_are_done(folder)
    if plan.new or plan.steps:
        _Writer(folder, inputs).write(plan)


class _Writer:
    def __init__(self, folder: RunFolder, inputs: InputSet) -> None:
        self._folder, self._job, self._named = folder, inputs.job, inputs.named
        self._links = workspace.staged_links(self._job, folder.point(self._job, "any").path, folder.inputs)

    def write(self, plan: Plan) -> None:
        folder, job = self._folder, self._job
        folder.points(job).mkdir(exist_ok=True)
        for point in expand(job):
            if point.name not in plan.existing:
                self._add(point)
            elif point.name in plan.steps:
                self._restage(point, plan.steps[point.name])
        for name in (name for name, step in plan.steps.items() if step is Step.RETIRE):
            self._restage(Point(name, {}), Step.RETIRE)

    def _add(self, point: Point) -> None:
        path, recipe = self._folder.point(self._job, point.name).path, Recipe(self._job, point)
        path.mkdir(exist_ok=True)
        workspace.fill(path, generated := recipe.files, self._links)
        workspace.write(f"{path}/{RECORD}", json.dumps(self._record(recipe, generated)), 0o666)

    def _restage(self, point: Point, step: Step) -> None:
        place, recipe = self._folder.point(self._job, point.name), Recipe(self._job, point)
        work = Workspace(place, self._job, self._folder.inputs)
        with place.locks.holding(place.name) as lock:
            if not lock:
                raise Problem(f"{place.path} was started while it was being staged.", "Run this again.")
            earlier, state = place.record(), place.state(locked_by_us=True)
            if step in (Step.KEEP, Step.RENEW):
                if state != DONE:
                    place.mark_ended(0)
                record = self._record(recipe, {})
                if step is Step.KEEP:
                    record["kept"] = earlier or "adopted"
                elif "kept" in earlier:
                    record["kept"] = earlier["kept"]
                files.replace(place.path / RECORD, json.dumps(record).encode())
            elif step is Step.RETIRE:
                work.as_recorded(earlier).set_aside()
                (place.path / STARTED).unlink(missing_ok=True)
            elif step is Step.RESTART or state != DONE:
                if state == INTERRUPTED:
                    stopping.end_strays([place])
                self._refill(work, recipe, earlier, is_changed=step is Step.RESTART, has_run=state != WAITING)

    def _refill(
        self, work: Workspace, recipe: Recipe, earlier: Record, *, is_changed: bool, has_run: bool
    ) -> None:
        generated, record = recipe.files, work.point.path / RECORD
        record.unlink(missing_ok=True)
        if is_changed and (has_run or not earlier):
            work.start_afresh(generated, earlier)
        else:
            # What a partial run or the user has put here stays, unless it is in the way.
            needed = [*_take_back(work, earlier), *generated, *workspace.outer_links(self._job)]
            work.vacate([*needed, *self._job.input_names] if is_changed else needed)
            work.fill_in(generated)
        workspace.write(str(record), json.dumps(self._record(recipe, generated)), 0o666)

    def _record(self, recipe: Recipe, generated: Mapping[str, str]) -> Record:
        return {
            "version": RECORD_VERSION,
            "values": recipe.point.values,
            "fingerprint": recipe.fingerprint,
            "inputs": self._job.inputs,
            "named": self._named.of(recipe),
            "stamp": stamp(generated, self._job.inputs),
            "names": [*generated, *self._links],
        }


def _take_back(work: Workspace, earlier: Record) -> list[str]:
    """Remove what the last staging gave. Return its generated files, if any has been rewritten since."""
    folder, names = work.point.path, earlier.get("names", [])
    work.as_recorded(earlier).tree.take_out(work.contents())
    for link in (folder / name for name in names if (folder / name).is_symlink()):
        link.unlink()
    generated = work.read(names)
    if generated and stamp(generated, earlier["inputs"]) != earlier["stamp"]:
        return list(generated)
    for path in map(Path, generated):
        (folder / path).unlink()
        with contextlib.suppress(OSError):
            for parent in list(path.parents)[:-1]:
                (folder / parent).rmdir()
    return []
