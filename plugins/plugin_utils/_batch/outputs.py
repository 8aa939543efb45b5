"""A job's `results` and `fetch`."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ...module_utils._batch.job import ResultsFile
from ...module_utils._host.problem import Problem
from .._fields import Fields
from .site import Site

GOALS = ("minimize", "maximize")
NOT_JSON = (".csv", ".tsv", ".yaml", ".yml", ".toml", ".npz", ".npy", ".pkl")


@dataclass(frozen=True)
class Fetch:
    to: Path
    only: list[str]


def results(job: Fields) -> ResultsFile:
    if "results" not in job:
        return {}
    given = job.values["results"]
    fields = Fields({"file": given} if isinstance(given, str) else given, "results", ("file", *GOALS))
    file = posixpath.normpath(fields.text("file"))
    if file.startswith("/") or file.partition("/")[0] in (".", "..") or set(file) & set("*{"):
        raise Problem(
            f"results.file is {file!r}.", "Give one path in a point's folder, such as metrics.json."
        )
    if file.lower().endswith(NOT_JSON):
        raise Problem(
            f"results.file is {file}, and only JSON is read.", "Let the program write its values as JSON."
        )
    goals = [goal for goal in GOALS if goal in fields]
    if len(goals) > 1:
        raise Problem("results has both minimize and maximize.", "Keep one.")
    if not goals:
        return {"file": file}
    return {"file": file, "metric": fields.text(goals[0]), "maximize": goals[0] == "maximize"}


def fetch(job: Fields, site: Site, output: Path) -> Fetch | None:
    """`output` is the controller's folder for reports."""
    given, default = job.values.get("fetch"), output / "batch" / site.host / job.text("name")
    if isinstance(given, str) and given.lower() not in ("true", "false"):
        given = {"to": given}
    if not isinstance(given, Mapping):
        return Fetch(default, []) if job.flag("fetch") else None
    fields = Fields(given, "fetch", ("to", "only"))
    only = sorted(set(fields.texts("only")))
    if "only" in fields and not (only and all(only)):
        raise Problem("fetch.only is empty.", 'Give patterns such as "*.json", or leave it out.')
    return Fetch(site.search[0] / Path(fields.text("to")).expanduser() if "to" in fields else default, only)
