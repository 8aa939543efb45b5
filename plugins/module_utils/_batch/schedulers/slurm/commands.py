"""Slurm's commands. Nothing here needs accounting: points record their own outcome."""

from __future__ import annotations

import os
import re
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...._host.host import TIMED_OUT, Completed, read_text, run_command
from ...._host.problem import Problem
from ... import folder as files
from . import options as slurm_options
from .environment import INTERFERING

# sbatch itself retries a full queue for two minutes.
COMMAND_SECONDS = 300
# Longer than a restart of the controller, or its backup's taking over.
OUTAGE_SECONDS, RETRY_SECONDS = 300, 5
FULL = re.compile(r"(Max|Grp)Submit|MaxJobCount|temporarily un(able|available)", re.IGNORECASE)
CLOSED = re.compile(r"partition not available \(inactive or drain\)", re.IGNORECASE)
OUTAGE = re.compile(
    r"unable to contact|socket timed out|zero bytes were|communication \w+ failure|standby mode"
    r"|connection (refused|reset|timed out)|missing socket|not connected|problem talking to the database",
    re.IGNORECASE,
)
# A job with one of these reasons waits until it is changed, however empty the cluster is.
PERMANENT = re.compile(
    r"Partition(TimeLimit|NodeLimit|Config)|(QOS|Assoc)Max\w+Per(Job|Node)(Limit)?|QOSMin\w+|MaxMemPerLimit"
    r"|(Account|QOS)NotAllowed|InvalidQOS|BadConstraints|DependencyNeverSatisfied|ReservationDeleted"
    r"|JobHoldMaxRequeue|.*requeued.held"
)
# Slurm 22.05 gives a new job this reason in place of others, until its scheduler has looked at the job.
PROVISIONAL, SETTLING_SECONDS = "PartitionConfig", 120
BAD_ENDINGS = "BOOT_FAIL CANCELLED DEADLINE FAILED NODE_FAIL OUT_OF_MEMORY PREEMPTED TIMEOUT".split()
# The name is last, since another job's may hold the divider.
COLUMNS = ("ArrayJobID", "ArrayTaskID", "State", "RestartCnt", "PendingTime", "Partition", "Reason", "Name")


class QueueFull(Problem):
    """The site will take these jobs once others have ended."""


class Unavailable(Problem):
    """Slurm does not answer, or takes no jobs, for now."""


@dataclass(frozen=True)
class Task:
    job_id: str
    index: int | None
    state: str
    restarts: int
    pending_seconds: int
    partition: str
    reason: str
    name: str

    @property
    def waits_for(self) -> str:
        return self.reason if self.state == "PENDING" and self.reason != "None" else ""

    @property
    def is_stuck(self) -> bool:
        if self.reason == PROVISIONAL and self.pending_seconds < SETTLING_SECONDS:
            return False
        # With several partitions the reason is that of only one, and another may take the job.
        return bool(PERMANENT.fullmatch(self.waits_for)) and "," not in self.partition

    @property
    def ending(self) -> str:
        """How Slurm ended it, if it has and all was not well."""
        if self.state not in BAD_ENDINGS:
            return ""
        return self.state if self.reason == "None" else f"{self.state} ({self.reason})"

    @property
    def may_be_requeued(self) -> bool:
        """A preempted task is COMPLETING, then PENDING, then RUNNING before its point starts again."""
        return self.state != "RUNNING" or self.restarts > 0


@dataclass(frozen=True)
class Limits:
    # 0 where the site has turned arrays off.
    array_tasks: int
    jobs: int


@dataclass(frozen=True)
class Slurm:
    """Slurm as one submission uses it."""

    variables: dict[str, str]
    # The user's, for sbatch.
    options: Sequence[str]
    # Keeps the cluster that sbatch chose, on a site that has several.
    cluster_file: Path
    # Whether a command is tried again while the controller is down.
    waits: bool = True
    run: Callable[..., Completed] = run_command

    def require(self, program: str) -> str:
        if path := shutil.which(program, path=self.variables.get("PATH")):
            return path
        raise Problem(
            f"{program} is not on the PATH of a login shell, after the job's setup.",
            "Add the `setup` line that provides it. On a host without Slurm, use `scheduler: local`.",
        )

    def limits(self) -> Limits:
        """The tightest of any cluster that may get the job."""
        # scontrol takes one cluster at a time, and not `all`.
        clusters = ["" if name == "all" else name for name in self.clusters.split(",")]
        found = [_limits(self._must("scontrol", *_on(name), "show", "config")) for name in clusters]
        return Limits(min(one.array_tasks for one in found), min(one.jobs for one in found))

    def tasks(self, *filters: str) -> list[Task]:
        """The user's jobs that have not ended, an array's tasks one by one."""
        columns = ":|,".join(COLUMNS) + ":"
        options = ("--noheader", "--all", "--array", f"--user={os.getuid()}", f"--Format={columns}")
        lines = self._must("squeue", *_on(self.clusters), *options, *filters).splitlines()
        rows = (line.strip().split("|", len(COLUMNS) - 1) for line in lines)
        return [_task(*row) for row in rows if len(row) == len(COLUMNS)]

    def nodes(self) -> list[list[str]]:
        """Each one's name, CPUs, MiB of memory, generic resources and features."""
        options = ("--noheader", "--all", "--Node", "--format=%N|%c|%m|%G|%f")
        rows = (
            line.strip().split("|")
            for line in self._must("sinfo", *_on(self.clusters), *options).splitlines()
        )
        return [row for row in rows if len(row) == 5]

    def submit(self, name: str, defaults: Sequence[str], ours: Sequence[str]) -> str:
        """The user's options beat the defaults. The name must be one that was never used."""
        chosen = _on(read_text(self.cluster_file))
        arguments = ["--parsable", *defaults, *self.options, *chosen, f"--job-name={name}", *ours]
        deadline = self._deadline()
        while True:
            done = self._run("sbatch", *arguments)
            if done.ok and (found := re.search(r"^(\d+)(?:;(\S+))?$", done.stdout, re.MULTILINE)):
                if found[2] and not chosen:
                    files.replace(self.cluster_file, found[2].encode())
                return found[1]
            cause = f"sbatch refused the job: {done.complaint}"
            if FULL.search(done.stderr) and not _is_outage(done):
                raise QueueFull(cause, "Run this again when some of your jobs have ended.")
            if CLOSED.search(done.stderr):
                raise Unavailable(cause, "Run this again when the partition is open, or choose another.")
            # One that timed out may have been queued all the same.
            if queued := self.tasks(f"--name={name}", "--states=all"):
                return queued[0].job_id
            if not _is_outage(done):
                raise Problem(cause, _remedy_for_refusal(defaults))
            _pause_or_give_up("sbatch", done, deadline)

    def cancel(self, tasks: Sequence[Task]) -> None:
        clusters = self.clusters
        if clusters == "all" or "," in clusters:
            # Each cluster counts its own ids, so one of ours may also be that of another job.
            for name in sorted({task.name for task in tasks}):
                self._must("scancel", *_on(clusters), f"--user={os.getuid()}", f"--name={name}")
        else:
            self._must("scancel", *_on(clusters), *sorted({task.job_id for task in tasks}))

    def cancel_task(self, task: Task) -> None:
        """Without the rest of its array. An id is of no use while the cluster is not known."""
        if self.clusters != "all" and "," not in self.clusters:
            which = task.job_id if task.index is None else f"{task.job_id}_{task.index}"
            self._must("scancel", *_on(self.clusters), which)

    @property
    def clusters(self) -> str:
        """Where our jobs are, or will be sent. Empty for the local cluster."""
        return (
            read_text(self.cluster_file)
            or slurm_options.clusters(self.options)
            or self.variables.get("SLURM_CLUSTERS")
            or self.variables.get("SBATCH_CLUSTERS", "")
        )

    def _deadline(self) -> float:
        return time.monotonic() + (OUTAGE_SECONDS if self.waits else 0)

    def _must(self, program: str, *arguments: str) -> str:
        deadline = self._deadline()
        while not (done := self._run(program, *arguments)).ok:
            _pause_or_give_up(program, done, deadline)
        return done.stdout

    def _run(self, program: str, *arguments: str) -> Completed:
        variables = {name: value for name, value in self.variables.items() if not INTERFERING.fullmatch(name)}
        # The command would also inherit ours.
        unset = [f"--unset={name}" for name in os.environ if name not in variables]
        argv = ["/usr/bin/env", *unset, self.require(program), *arguments]
        return self.run(argv, environment={"LC_ALL": "", **variables}, timeout=COMMAND_SECONDS)


def _on(clusters: str) -> list[str]:
    return [f"--clusters={clusters}"] if clusters else []


def _limits(config: str) -> Limits:
    def number(key: str, default: int) -> int:
        found = re.search(rf"\b{key}\s*=\s*(\d+)", config)
        return int(found[1]) if found else default

    size = number("MaxArraySize", 1001)
    return Limits(min(size, number("max_array_tasks", size)), number("MaxJobCount", 10_000))


def _task(job_id: str, index: str, state: str, restarts: str, pending: str, *texts: str) -> Task:
    seconds = int(pending) if pending.isdigit() else 0
    return Task(job_id, int(index) if index.isdigit() else None, state, int(restarts), seconds, *texts)


def _is_outage(done: Completed) -> bool:
    return done.status == TIMED_OUT or bool(OUTAGE.search(done.stderr))


def _pause_or_give_up(program: str, done: Completed, deadline: float) -> None:
    if not _is_outage(done) or time.monotonic() >= deadline:
        raise Unavailable(f"{program} failed: {done.complaint}", "Run this again when Slurm answers.")
    time.sleep(RETRY_SECONDS)


def _remedy_for_refusal(defaults: Sequence[str]) -> str:
    ours = " ".join(defaults) or "the script's #SBATCH lines"
    return (
        f"Correct the job's `slurm` settings. If the site forbids one of {ours}, name it in `slurm.without`."
    )
