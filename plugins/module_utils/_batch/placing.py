"""Where each copy of a config stands in a point's folder: wherever the program would read the original."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from pathlib import Path

from .._host.problem import Problem
from .contract import Listing, Request
from .job import Job

# In a project, these lie beside its configs.
CODE_FOLDERS = ("src", "scripts", "tools")


def places(request: Request, listing: Listing) -> dict[str, list[str]]:
    """A copy stands wherever `files` has the original, and at the top unless its name is another's there."""
    given = request.configs
    found = {key: sorted(path for path, its in listing.configs.items() if its == key) for key in given}
    taken = {*(path.partition("/")[0] for path in listing.modes), *request.job.links}
    for name in {config.name for config in given.values()}:
        namesakes = [key for key in given if given[key].name == name and name not in found[key]]
        needy = [key for key in namesakes if given[key].is_named or not found[key]]
        if len(needy) + (name in taken) > 1:
            raise Problem(
                f"A point of job {request.job.name} would have two files called {name}.",
                "Give the config another `name`, or list its folder under `files`.",
            )
        if name not in taken and len(needy or namesakes) == 1:
            found[(needy or namesakes)[0]].append(name)
    return found


def check_copies_are_read(request: Request, listing: Listing, named: Collection[str]) -> None:
    """Refuse a config whose original the program would read. `named` are the paths that the command names."""
    job, real = request.job, {Path(path).resolve(): path for path in named}
    for key, config in request.configs.items():
        if not config.is_edited or config.is_named:
            continue
        original = Path(config.path).resolve() if config.path else None
        if original in real:
            raise Problem(
                f"Job {job.name} names {config.path}, which `set` does not change.",
                f"Name the point's copy, {job.places[key][0]}.",
            )
        if _mentions(job, config.name):
            continue
        # A Python program finds its configs from its own file, which need not be the point's copy.
        scripts = filter(os.path.isfile, (path for path in real if path.suffix == ".py"))
        used_in_place = [_project_of(script) for script in scripts]
        rivals: list[str] = []
        if key not in listing.configs.values():
            used_in_place += (Path(target).resolve() for target in job.links.values())
            rivals += (path for path in listing.shared_checksums if path.endswith(f"/{config.name}"))
        if original and any(map(original.is_relative_to, used_in_place)):
            rivals.append(config.path)
        if rivals:
            raise Problem(
                f"The program of job {job.name} may read {rivals[0]}, which `set` does not change.",
                "List the project under `files`, give the path of the config in it, and run that copy. "
                f"If the program reads {config.name} where it starts, give the config `name: {config.name}`.",
            )


def _project_of(script: Path) -> Path:
    return script.parent.parent if script.parent.name in CODE_FOLDERS else script.parent


def _mentions(job: Job, name: str) -> bool:
    """Whether the name stands alone as a word, or as an option's value."""
    texts = [*(part for word in (*job.command, *job.env.values()) for part in word[::2]), *job.setup]
    return bool(re.search(rf"(?<![\w./-])(\./|\$PWD/)?{re.escape(name)}(?![\w.-])", "\n".join(texts)))
