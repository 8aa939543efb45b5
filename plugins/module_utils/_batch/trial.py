"""A folder like a point's, in which to try a `setup` that uses the job's own files."""

from __future__ import annotations

import contextlib
import os
import re
import tempfile
from collections.abc import Collection
from pathlib import Path

from . import workspace
from .folder import NEEDS
from .job import Job
from .point_tree import Tree
from .recipe import Recipe


def folder(recipe: Recipe, stores: Path) -> Path | None:
    """None if the setup names none of them. It is made once, since Slurm is asked through the setup too."""
    job = recipe.job
    if not is_named(job, {*workspace.staged_names(job), "make", "$PWD", "${PWD}"}):
        return None
    trial = stores / f"{job.inputs}-trial"
    if not trial.is_dir():
        with tempfile.TemporaryDirectory(dir=stores) as scratch:
            (made := Path(scratch, "trial")).mkdir()
            workspace.fill(made, recipe.files, _links(job, stores))
            Tree(made, stores / job.inputs).copy_in(job.input_names)
            # Another process may have been quicker.
            with contextlib.suppress(OSError):
                made.rename(trial)
    return trial


def _links(job: Job, stores: Path) -> dict[str, str]:
    return (
        {**job.links, NEEDS: os.path.relpath(stores.parent / NEEDS, stores / "trial")}
        if job.upstream
        else job.links
    )


def is_named(job: Job, names: Collection[str]) -> bool:
    """Whether the setup has one of these as a word, or as a part of a path."""
    return not set(re.split(r"[\s/'\"=:;&|()<>]+", "\n".join(job.setup))).isdisjoint(names)
