"""The job and the point that a user means."""

from __future__ import annotations

import argparse
import os
import shlex
from collections.abc import Collection
from pathlib import Path

from .._batch.folder import RunFolder
from .._batch.host_record import LOOK_SECONDS, HostRecord, no_answer
from .._batch.job import Job
from .._batch.point_folder import PointFolder
from .._batch.points import expand
from .._host.problem import Problem
from .._host.suggestions import suggest
from .._host.threads import answers_within


def add_job(parser: argparse.ArgumentParser, *, optional: bool = False) -> None:
    """As `arguments.job`."""
    nargs = "?" if optional else None
    parser.add_argument("job", metavar="JOB", nargs=nargs, help="a job's name, or its run folder")


def job_names() -> set[str]:
    return {entry["name"] for entry in HostRecord.of_this_user().jobs().values()}


def find_job(word: str, other_names: Collection[str] = ()) -> RunFolder:
    """By its name on this host's record, or by its run folder, which is then put on the record.

    `other_names` are suggested too, such as those of models.
    """
    record = HostRecord.of_this_user()
    if paths := [path for path, entry in record.jobs().items() if entry["name"] == word]:
        return _the_one(word, paths)
    folder = RunFolder(Path(os.path.abspath(os.path.expanduser(word))))  # noqa: PTH100, PTH111 (links stay)
    if word and _identities([str(folder.path)]):
        _refuse_root_for_another(folder)
        return record.enter(folder)
    if "/" in word or word in (".", ".."):
        cause = f"{folder.path} is not a run folder."
        raise Problem(cause, "Give a job's `directory`, or a name from `meshfleet jobs`.")
    otherwise = "`meshfleet jobs` lists the jobs. For one that it lacks, give the path of its run folder."
    raise Problem(
        f"There is no job {word} on this host.", suggest(word, {*job_names(), *other_names}, otherwise)
    )


def find_point(folder: RunFolder, job: Job, word: str) -> PointFolder:
    """By its name, which a shell may have completed to a path."""
    name, names = Path(word).name, []
    for point in expand(job):
        if point.name == name:
            return folder.point(job, name)
        names.append(point.name)
    otherwise = f"`meshfleet jobs {job.name}` lists its points."
    raise Problem(f"Job {job.name} has no point {word}.", suggest(name, names, otherwise))


def _refuse_root_for_another(folder: RunFolder) -> None:
    """Root would run that user's `setup` lines, and leave files that their driver cannot write."""
    if os.geteuid() == 0 and (owner := folder.own.stat().st_uid):
        raise Problem(
            f"{folder.path} belongs to another user.", f"Run this as that user: `sudo -i -u '#{owner}'`."
        )


def _the_one(name: str, paths: list[str]) -> RunFolder:
    found = list(_identities(paths).values())
    if not found:
        raise Problem(
            f"The run folder of job {name} has gone: {', '.join(paths)}.",
            "If you moved it, give its new path in place of the name.",
        )
    if len(found) > 1:
        raise Problem(
            f"{len(found)} jobs are named {name}.",
            f"Give the run folder in place of the name: {' or '.join(map(shlex.quote, found))}",
        )
    return RunFolder(Path(found[0]))


def _identities(paths: list[str]) -> dict[str, str]:
    """Those that are run folders, each once, however many links lead to it."""
    answers = answers_within(LOOK_SECONDS, lambda path: RunFolder(Path(path)).identity(), paths)
    if silent := [path for path in paths if path not in answers]:
        raise no_answer(silent[0])
    return {identity: path for path, identity in reversed(answers.items()) if identity}
