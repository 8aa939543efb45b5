"""Slurm's commands. Nothing here needs accounting: points record their own outcome."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .._host.host import Completed, run_command
from .._host.problem import Problem

# sbatch itself retries a full queue for two minutes.
PATIENCE_SECONDS = 300
FULL = re.compile(r"(Max|Grp)Submit|temporarily un(able|available)", re.IGNORECASE)


class QueueFull(Problem):
    """The site will take these jobs once others have ended."""


@dataclass(frozen=True)
class Task:
    job_id: str
    index: int | None
    name: str


@dataclass(frozen=True)
class Limits:
    # 0 where the site has turned arrays off.
    array_tasks: int
    jobs: int


@dataclass(frozen=True)
class Slurm:
    variables: dict[str, str]
    # The user's, for sbatch.
    options: Sequence[str]
    run: Callable[..., Completed] = run_command

    def require(self, program: str) -> str:
        if path := shutil.which(program, path=self.variables.get("PATH")):
            return path
        raise Problem(
            f"{program} is not on the PATH of a login shell, after the job's setup.",
            "Add the `setup` line that provides it. On a host without Slurm, use `scheduler: local`.",
        )

    def limits(self) -> Limits:
        text = self._must("scontrol", *self._cluster, "show", "config")

        def number(key: str, default: int) -> int:
            found = re.search(rf"\b{key}\s*=\s*(\d+)", text)
            return int(found[1]) if found else default

        size = number("MaxArraySize", 1001)
        return Limits(min(size, number("max_array_tasks", size)), number("MaxJobCount", 10_000))

    def tasks(self, *filters: str) -> list[Task]:
        """The user's jobs that have not ended, an array's tasks one by one."""
        options = ("--noheader", "--all", "--array", f"--user={os.getuid()}", "--format=%F|%K|%j")
        lines = self._must("squeue", *self._cluster, *options, *filters).splitlines()
        rows = (line.strip().split("|", 2) for line in lines if line.count("|") >= 2)
        return [Task(job_id, int(index) if index.isdigit() else None, name) for job_id, index, name in rows]

    def submit(self, name: str, defaults: Sequence[str], ours: Sequence[str]) -> str:
        """The user's options beat the defaults. The name must be one that was never used."""
        done = self._run("sbatch", "--parsable", *defaults, *self.options, f"--job-name={name}", *ours)
        if done.ok and (found := re.search(r"^(\d+)(;\S+)?$", done.stdout, re.MULTILINE)):
            return found[1]
        if FULL.search(done.stderr):
            remedy = "Run this again when some of your jobs have ended."
            raise QueueFull(f"sbatch refused the job: {done.complaint}", remedy)
        # One that timed out may have been queued all the same.
        if queued := self.tasks(f"--name={name}", "--states=all"):
            return queued[0].job_id
        raise Problem(f"sbatch refused the job: {done.complaint}", "Correct the job's `slurm` settings.")

    def cancel(self, job_ids: Sequence[str]) -> None:
        self._must("scancel", *self._cluster, *job_ids)

    @property
    def _cluster(self) -> list[str]:
        return [option for option in self.options if option.startswith(("--cluster=", "--clusters=", "-M"))]

    def _must(self, program: str, *arguments: str) -> str:
        done = self._run(program, *arguments)
        if not done.ok:
            raise Problem(f"{program} failed: {done.complaint}", "Run this again when Slurm answers.")
        return done.stdout

    def _run(self, program: str, *arguments: str) -> Completed:
        # A user's standing filters for these two would hide our jobs.
        filters = [name for name in self.variables if name.startswith(("SQUEUE_", "SCANCEL_"))]
        unset = [f"--unset={name}" for name in filters]
        argv = ["/usr/bin/env", *unset, self.require(program), *arguments]
        return self.run(argv, environment={"LC_ALL": "", **self.variables}, timeout=PATIENCE_SECONDS)
