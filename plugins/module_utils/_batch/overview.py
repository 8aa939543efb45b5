"""The jobs on this host's record, each once. The command and status.yml both list them from here."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .._host.problem import Problem, as_problem
from .._host.threads import answers_within
from .folder import RunFolder
from .host_record import LOOK_SECONDS, HostRecord, no_answer
from .job import Job


@dataclass(frozen=True)
class Listed:
    folder: RunFolder
    name: str
    scheduler: str
    identity: str = ""
    # None if it is not staged, or if there is a problem.
    job: Job | None = None
    problem: Problem | None = None


def listed(named: Sequence[str] = ()) -> list[Listed]:
    """The run folders that are named, then the record's others by name, without those that were deleted."""
    record = HostRecord.of_this_user().jobs()
    paths = [*named, *sorted(record.keys() - {*named}, key=lambda path: (record[path]["name"], path))]
    answers = answers_within(LOOK_SECONDS, _open, paths)
    found, seen = [], set()
    for path in paths:
        answer, entry = answers.get(path, no_answer(path)), record.get(path, {})
        folder, name, scheduler = RunFolder(Path(path)), entry.get("name", ""), entry.get("scheduler", "")
        if isinstance(answer, Problem):
            found.append(Listed(folder, name, scheduler, problem=answer))
        elif answer and (path in named or answer.identity not in seen):
            seen.add(answer.identity)
            found.append(answer)
        elif path in named:
            found.append(Listed(folder, name, scheduler))
    return found


def _open(path: str) -> Listed | Problem | None:
    folder = RunFolder(Path(path))
    try:
        if (identity := folder.identity()) and (job := folder.stored_job()):
            return Listed(folder, job.name, job.scheduler, identity, job)
    except Exception as error:
        return as_problem(error)
    return None
