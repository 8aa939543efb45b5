"""A folder like a point's, in which to try a `setup` that uses the job's own files."""

from __future__ import annotations

import contextlib
import re
import tempfile
from pathlib import Path

from . import workspace
from .point_tree import Tree
from .recipe import Recipe


def folder(recipe: Recipe, stores: Path) -> Path | None:
    """None if the setup names none of them. It is made once, since Slurm is asked through the setup too."""
    job = recipe.job
    words = set(re.split(r"[\s/'\"=:;&|()<>]+", "\n".join(job.setup)))
    if words.isdisjoint({*workspace.staged_names(job), "make", "$PWD", "${PWD}"}):
        return None
    trial = stores / f"{job.inputs}-trial"
    if not trial.is_dir():
        with tempfile.TemporaryDirectory(dir=stores) as scratch:
            (made := Path(scratch, "trial")).mkdir()
            workspace.fill(made, recipe.files, job.links)
            Tree(made, stores / job.inputs).copy_in(job.input_names)
            # Another process may have been quicker.
            with contextlib.suppress(OSError):
                made.rename(trial)
    return trial
