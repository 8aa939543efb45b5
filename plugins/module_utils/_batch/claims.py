"""Taking a point for an attempt: its lock, and a folder that is as it was staged."""

from __future__ import annotations

import sys
from dataclasses import dataclass

from .._host.host import wait_for
from .._host.problem import Problem
from . import cancellations, stopping
from .attempts import Policy
from .folder import RunFolder
from .job import Job
from .locks import Lock
from .point_folder import INTERRUPTED, WAITING, PointFolder, Start
from .points import Point
from .recipe import Recipe
from .workspace import Workspace


@dataclass(frozen=True)
class Claim:
    recipe: Recipe
    lock: Lock
    start: Start


def claim(folder: RunFolder, work: Workspace, policy: Policy) -> Claim | None:
    """None if somebody else runs the point, or it is not due."""
    point = work.point
    lock = point.locks.take(point.name)
    if not lock:
        # Staging holds the lock of a waiting point for a moment.
        wait_for(lambda: point.state() != WAITING or not point.locks.is_held(point.name), 5, 0.05)
        if not (lock := point.locks.take(point.name)):
            return None
    state = point.state(locked_by_us=True)
    if (start := policy.next_start(point, state)) and point.name not in cancellations.read(folder).points:
        try:
            if recipe := staged_recipe(point, work.job):
                _clear(work, recipe, state)
                return Claim(recipe, lock, start)
            cause = "is not staged for this submission. Run batch.yml."
        except (OSError, Problem) as error:
            cause = f"could not be cleared for a new attempt: {error}"
        print(point.path, cause, file=sys.stderr, flush=True)
    lock.release()
    return None


def staged_recipe(point: PointFolder, job: Job) -> Recipe | None:
    """None unless the point was staged for the job as it is now."""
    record = point.record()
    try:
        recipe = Recipe(job, Point(point.name, record["values"]))
        is_current = (record["fingerprint"], record["inputs"]) == (recipe.fingerprint, job.inputs)
    except KeyError:
        # It has no record, or is of an earlier sweep and lacks a value that the command now uses.
        return None
    return recipe if is_current else None


def _clear(work: Workspace, recipe: Recipe, state: str) -> None:
    generated = recipe.files
    if state == INTERRUPTED and work.point.start().host:
        stopping.end_strays([work.point])
    if work.job.keep_partial:
        work.point.unmark_ended()
        work.fill_in(generated)
    elif (state != WAITING and work.point.end_markers()) or not work.is_as_staged(generated):
        work.start_afresh(generated, work.point.record())
