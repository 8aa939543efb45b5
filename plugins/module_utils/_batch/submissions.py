"""Each handing of points to a scheduler, and which points those that are still alive will run."""

from __future__ import annotations

import functools
import math
import os
import secrets
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timezone
from functools import cached_property
from pathlib import Path
from typing import Any

from .._host.host import read_text
from .._host.problem import Problem
from . import cancellations
from . import folder as files
from .attempts import MOST_LOSSES, Policy
from .folder import RunFolder
from .job import ON_SLURM, Job
from .point_folder import DONE, INTERRUPTED, RUNNING, WAITING, PointFolder
from .points import Point
from .recipe import Recipe
from .schedulers.slurm import commands, environment

# The mark of a submission whose processes let one point be cancelled. Earlier releases' lack it.
HEEDS_CANCELLATIONS = "heeds-cancellations"


@dataclass(frozen=True)
class Submission:
    folder: RunFolder
    # Never used twice, unlike a scheduler's ids. It is also the name of the lock that our driver holds.
    token: str
    # Whether to wait for a controller that is down.
    waits_for_slurm: bool = True

    @classmethod
    def create(cls, folder: RunFolder, job: Job, names: list[str], *, retry_failed: bool) -> Submission:
        new = cls(folder, f"{datetime.now(timezone.utc):%Y%m%d-%H%M%S-%f}-{secrets.token_hex(2)}")
        new.path.mkdir(parents=True)
        new.write_points(names)
        new.mark(HEEDS_CANCELLATIONS)
        example = folder.point(job, names[0]).record()["values"]
        # Its own copy of the job, so that a later staging does not change what is queued.
        copy = asdict(replace(job, axes=[], extras={}))
        files.save(
            new.path / "submission.json", {"job": copy, "retry_failed": retry_failed, "example": example}
        )
        return new

    @cached_property
    def path(self) -> Path:
        return self.folder.own / "submissions" / self.token

    @property
    def log(self) -> Path:
        return self.path / "scheduler.log"

    @cached_property
    def job(self) -> Job:
        return Job(**self._stored["job"])

    @property
    def retry_failed(self) -> bool:
        return bool(self._stored["retry_failed"])

    @cached_property
    def policy(self) -> Policy:
        most_losses = math.inf if self.job.scheduler in ON_SLURM else MOST_LOSSES
        return Policy(self.token, self.job.retries, self.retry_failed, most_losses)

    @property
    def example(self) -> Recipe:
        """One of its points, to try the job's setup and command with."""
        return Recipe(self.job, Point("example", self._stored["example"]))

    @cached_property
    def slurm(self) -> commands.Slurm:
        return replace(slurm_for(self.folder, self.example, self.path), waits=self.waits_for_slurm)

    def points(self, part: str = "all") -> list[str]:
        return (self.path / f"points-{part}").read_text(encoding="utf-8").split()

    def write_points(self, names: list[str], part: str = "all") -> None:
        files.replace(self.path / f"points-{part}", "".join(f"{name}\n" for name in names).encode())

    def has_come_to_rest(self) -> bool:
        """Whether each point has been started, and none runs. The last is the likeliest to show otherwise."""
        cancelled = cancellations.read(self.folder).points
        points = (
            self.folder.point(self.job, name) for name in reversed(self.points()) if name not in cancelled
        )
        return all(point.state() not in (WAITING, RUNNING) for point in points)

    def slurm_name(self, part: str = "all") -> str:
        return f"{self.job.name}.{self.token}.{part}"

    def queued(self, *filters: str) -> list[commands.Task]:
        if self.job.scheduler not in ON_SLURM:
            return []
        return [task for task in self.slurm.tasks(*filters) if task.name.startswith(self.slurm_name(""))]

    def tasks_for(self, name: str) -> list[commands.Task]:
        """Slurm's tasks that have this point and no other."""
        parts = functools.cache(self.points)

        def is_for_it(task: commands.Task) -> bool:
            names = parts(task.name.rpartition(".")[2])
            return names == [name] if task.index is None else names[task.index] == name

        return list(filter(is_for_it, self.queued()))

    def endings(self) -> list[str]:
        """How Slurm ended its tasks, for the few minutes that it remembers. One that never ran has no log."""
        try:
            tasks = replace(self, waits_for_slurm=False).queued("--states=all")
        except Problem:
            return []
        return sorted({task.ending for task in tasks} - {""})

    def has(self, mark: str) -> bool:
        return os.access(f"{self.path}/{mark}", os.F_OK)

    def is_cancelled(self) -> bool:
        return self.has("cancelled")

    def mark(self, mark: str) -> None:
        (self.path / mark).touch()

    def count(self, what: str) -> int:
        """Add one, and return how many there have been."""
        with (self.path / what).open("ab") as file:
            file.write(b"\n")
            return file.tell()

    def problem(self) -> Problem | None:
        found = files.load(self.path / "problem.json")
        return Problem(**found) if found else None

    def fail(self, problem: Problem) -> None:
        files.save(self.path / "problem.json", problem.as_dict())

    def warn(self, text: str) -> None:
        with (self.path / "warnings").open("a", encoding="utf-8") as file:
            file.write(" ".join(text.split()) + "\n")

    def say_why_it_waits(self, reason: str) -> None:
        """No reason means that it does not."""
        if reason != self.why_it_waits():
            files.replace(self.path / "waits-for", reason.encode())

    def why_it_waits(self) -> str:
        return read_text(self.path / "waits-for")

    def warnings(self) -> list[str]:
        return read_text(self.path / "warnings").splitlines()

    @cached_property
    def _stored(self) -> dict[str, Any]:
        return files.load(self.path / "submission.json")


def every(folder: RunFolder) -> Iterator[Submission]:
    """Oldest first. Those that a copied folder came with are the original's."""
    if folder.is_copy:
        return
    for file in sorted(folder.own.glob("submissions/*/submission.json")):
        yield Submission(folder, file.parent.name)


def later_than(submission: Submission) -> list[Submission]:
    """Oldest first."""
    later = (path for path in submission.folder.submissions.iterdir() if path.name > submission.token)
    return [
        Submission(submission.folder, path.name)
        for path in sorted(later)
        if (path / "submission.json").exists()
    ]


def end_those_that_are_done(folder: RunFolder) -> None:
    """Their drivers or tasks may take a moment more, and must not seem to hold a restaged point."""
    for one in (one for one in every(folder) if not one.has("ended")):
        if all(folder.point(one.job, name).state() == DONE for name in reversed(one.points())):
            one.mark("ended")


def slurm_for(folder: RunFolder, example: Recipe, notes: Path) -> commands.Slurm:
    """`notes` is the folder that keeps the cluster which sbatch chose."""
    # It would be a quarter of the time of `meshfleet jobs`, which seldom needs it.
    from . import shell

    variables = shell.environment(example, folder.inputs, without=environment.of_the_outer_job())
    return commands.Slurm(variables, example.job.sbatch_options, notes / "cluster")


class Queue:
    """The submissions that are alive at one moment."""

    def __init__(self, folder: RunFolder, outages: dict[str, str] | None = None) -> None:
        """With `outages`, a cluster that does not answer is taken to hold all that it was given.

        What it said is noted there, so that other folders need not wait a minute each for the same answer.
        """
        self.alive: list[Submission] = []
        self.over: list[Submission] = []
        self.tasks: list[commands.Task] = []
        # What Slurm's commands said, if they failed.
        self.outage = ""
        self._outages = outages
        # Whether a process of ours is at work, which may yet try a point again that has just ended.
        self.has_driver = False
        self._holders: dict[str, Submission] = {}
        self._requeued: set[str] = set()
        self.cancelled = cancellations.read(folder)
        for submission in every(folder):
            if submission.has("ended"):
                continue
            # The lock first: it is held until Slurm has every point.
            has_driver = folder.locks.is_held(submission.token)
            in_slurm = self._ask_slurm(submission)
            names = submission.points() if has_driver else in_slurm
            if names:
                self.alive.append(submission)
            else:
                self.over.append(submission)
            self._holders.update(dict.fromkeys(names, submission))
            if has_driver and submission.job.scheduler not in ON_SLURM:
                self.has_driver = True

    def holds(self, point: PointFolder) -> bool:
        """Whether one of them has yet to start this point, or to start it again."""
        if not (submission := self._holders.get(point.name)) or point.name in self.cancelled.points:
            return False
        if (start := point.start()).submission != submission.token:
            # A later submission that has had it, and is over, has taken its turn. Tokens begin with the time.
            return not (start.submission[:1].isdigit() and start.submission > submission.token)
        state, code = point.state(), point.exit_code()
        if state == INTERRUPTED and point.name in self._requeued:
            return True
        is_lost_on_slurm = code is None and submission.job.scheduler in ON_SLURM
        return state != RUNNING and not is_lost_on_slurm and submission.policy.tries_again(start, code)

    def alike(self, names: list[str]) -> list[list[str]]:
        """In groups, for which `holds` gives one answer if the points' folders are alike."""
        if not self._holders and not self.cancelled.points:
            return [names]
        groups: dict[object, list[str]] = defaultdict(list)
        for name in names:
            groups[id(self._holders.get(name)), name in self._requeued, name in self.cancelled.points].append(
                name
            )
        return list(groups.values())

    def submitted(self) -> list[str]:
        """All the points of those that are alive, in their order."""
        return [name for submission in self.alive for name in submission.points()]

    def reasons(self) -> dict[str, str]:
        """Why Slurm has yet to start each point."""
        found: dict[str, str] = {}
        for submission in self.alive:
            tasks = [task for task in self.tasks if task.name.startswith(submission.slurm_name(""))]
            for reason in {task.waits_for for task in tasks} - {""}:
                waiting = [task for task in tasks if task.waits_for == reason]
                found.update(dict.fromkeys(_points_of(submission, waiting), reason))
        return found

    def endings(self, submission: Submission) -> list[str]:
        return submission.endings() if submission in self.over else []

    def _ask_slurm(self, submission: Submission) -> list[str]:
        """Note the submission's tasks, and return their points."""
        tasks = self._tasks_of(submission)
        if tasks is None:
            self._requeued.update(submission.points())
            return submission.points()
        self.tasks += tasks
        if submission.job.retries and any(task.state == "RUNNING" for task in tasks):
            self.has_driver = True
        self._requeued.update(_points_of(submission, [task for task in tasks if task.may_be_requeued]))
        return _points_of(submission, tasks)

    def _tasks_of(self, submission: Submission) -> list[commands.Task] | None:
        if self._outages is None or submission.job.scheduler not in ON_SLURM:
            return submission.queued()
        clusters = submission.slurm.clusters
        if clusters not in self._outages:
            try:
                return replace(submission, waits_for_slurm=False).queued()
            except commands.Unavailable as problem:
                self._outages[clusters] = problem.cause
        self.outage = self._outages[clusters]
        return None


def _points_of(submission: Submission, tasks: list[commands.Task]) -> list[str]:
    indexes: dict[str, list[int | None]] = {}
    for task in tasks:
        indexes.setdefault(task.name.rpartition(".")[2], []).append(task.index)
    names = []
    for part, found in indexes.items():
        points = submission.points(part)
        names += points if None in found else [points[index] for index in found if index is not None]
    return names
