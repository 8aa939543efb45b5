"""A point's command line and variables. Only `setup` needs a shell, which costs more than a quick point."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from pathlib import Path

from . import environments, shell
from .recipe import Recipe
from .stopping import FOLDER_VARIABLE


def command(recipe: Recipe, folder: Path, more: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    if recipe.job.setup:
        return shell.argv(recipe), shell.variables(recipe, folder, more)
    here = dict.fromkeys((FOLDER_VARIABLE, "PWD"), str(folder))
    variables = {**_inherited(), **here, **shell.exported(recipe, more)}
    if recipe.job.packages:
        variables.pop("PYTHONHOME", None)
    return recipe.argv, variables | environments.activation(recipe.job, folder, variables)


def reread_environment() -> None:
    """After this process's own has changed."""
    _inherited.cache_clear()


# Reading them anew would take longer than all the rest.
_inherited = functools.cache(shell.inherited)
