"""Writing a plan into a run folder. A point's record comes after its files, and makes them count."""

from __future__ import annotations

import json
import os
import secrets
from pathlib import Path

from .._host.problem import Problem
from . import adoption
from . import folder as files
from .folder import RunFolder, top_names
from .job import Job
from .point_folder import DONE, RECORD, RECORD_VERSION, WAITING, PointFolder
from .points import expand
from .recipe import Recipe
from .survey import Plan, Step, stamp


def claim(folder: RunFolder) -> None:
    # Closed to other users, since configs and logs may hold secrets.
    folder.path.mkdir(mode=0o770, parents=True, exist_ok=True)
    folder.own.mkdir(mode=0o700, exist_ok=True)


def write_points(folder: RunFolder, job: Job, plan: Plan) -> None:
    if plan.adopts:
        adoption.keep_top_files(folder)
    if not (folder.own / "id").exists():
        files.replace(folder.own / "id", secrets.token_hex(8).encode())
    if not plan.new and not plan.steps:
        return
    folder.points(job).mkdir(exist_ok=True)
    # Relative, so that a run folder can be moved or archived whole.
    inputs = os.path.relpath(folder.inputs / job.inputs, folder.point(job, "any").path)
    links = {**{name: f"{inputs}/{name}" for name in job.input_names}, **job.links}
    for point in expand(job):
        place = folder.point(job, point.name)
        if point.name not in plan.existing:
            place.path.mkdir(exist_ok=True)
            _fill(place.path, Recipe(job, point), links)
        elif point.name in plan.steps:
            _restage(place, Recipe(job, point), links, plan.steps[point.name])


def _restage(point: PointFolder, recipe: Recipe, links: dict[str, str], step: Step) -> None:
    with point.locks.holding(point.name) as lock:
        if not lock:
            raise Problem(f"{point.path} was started while it was being staged.", "Run this again.")
        earlier, state = point.record(), point.state(locked_by_us=True)
        if step is Step.KEEP:
            if state != DONE:
                point.mark_ended(0)
            files.replace(point.path / RECORD, _record(recipe, {}, links, kept=earlier or "adopted").encode())
            return
        if step is Step.REWRITE and state == DONE:
            return
        (point.path / RECORD).unlink(missing_ok=True)
        if step is Step.RESTART and (state != WAITING or not earlier):
            point.set_aside(keep=top_names(recipe.job))
        for name in {*earlier.get("names", ()), *recipe.files, *links}:
            (point.path / name).unlink(missing_ok=True)
        _fill(point.path, recipe, links)


def _fill(path: Path, recipe: Recipe, links: dict[str, str]) -> None:
    generated = recipe.files
    for name, text in generated.items():
        _write(f"{path}/{name}", text, 0o777 if text.startswith("#!") else 0o666)
    for name, target in links.items():
        os.symlink(target, f"{path}/{name}")  # noqa: PTH211 (paths cost as much as the call)
    _write(f"{path}/{RECORD}", _record(recipe, generated, links), 0o666)


def _record(recipe: Recipe, generated: dict[str, str], links: dict[str, str], **more: object) -> str:
    return json.dumps(
        {
            "version": RECORD_VERSION,
            "values": recipe.point.values,
            "fingerprint": recipe.fingerprint,
            "inputs": recipe.job.inputs,
            "stamp": stamp(recipe, generated),
            "names": [*generated, *links],
            **more,
        }
    )


def _write(path: str, text: str, mode: int) -> None:
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
        file.write(text.encode())
