"""What crosses between the controller and a host that stages jobs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from .._host.digests import digest
from .._host.messages import Message
from .._host.problem import Problem
from .._host.stages import Effect, Stage
from .job import Generated, Job, Template


@dataclass(frozen=True)
class Listing(Message):
    """What is in a job's `files`. Everything is by its path in a point's folder."""

    modes: dict[str, int] = field(default_factory=dict)
    # Of the files. The other paths are folders.
    checksums: dict[str, str] = field(default_factory=dict)
    # The files that are one of the job's configs, with its key. Each point has its own copy there.
    configs: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, parts: Iterable[Listing]) -> Listing:
        whole = cls()
        for part in parts:
            whole.modes.update(part.modes)
            whole.checksums.update(part.checksums)
            whole.configs.update(part.configs)
        return whole

    def checksum(self, name: str) -> str:
        """Of the one file or folder that is listed. A config counts by its meaning, in the fingerprint."""
        contents = {**self.checksums, **dict.fromkeys(self.configs, "a config")}
        if name in contents:
            return contents[name]
        return digest(sorted((path[len(name) + 1 :], content) for path, content in contents.items()))

    @property
    def shared_checksums(self) -> dict[str, str]:
        """Of the files that are the same for every point."""
        return {path: checksum for path, checksum in self.checksums.items() if path not in self.configs}


@dataclass(frozen=True)
class ConfigCopy(Message):
    """Each point's own copy of one of the user's configs."""

    # At the top of a point's folder. Unless the user gave it, it is the original's own.
    name: str
    is_named: bool
    # Whether `set` changes it.
    is_edited: bool
    # The original, if it is on this host.
    path: str = ""
    # Whether it takes the original's place among `files`. Of several copies of one file, at most one does.
    replaces: bool = True


@dataclass(frozen=True)
class Provenance(Message):
    """Where a job came from, for its manifest."""

    # As the user wrote it, without the values of `env`.
    definition: dict[str, Any]
    # The `commit` of the user's files, and whether they are `modified`.
    git: dict[str, str | bool] | None
    collection_version: str


@dataclass(frozen=True)
class Version1(Message):
    """The fields of a job that were read otherwise when fingerprints were of version 1, as they were then."""

    command: list[Template]
    generated: dict[str, Generated]


@dataclass(frozen=True)
class Request(Message):
    """A job, and what this run of the playbook wants done with it."""

    job: Job
    provenance: Provenance
    state: str
    retry_failed: bool
    on_change: str
    adopt: bool
    # Input files by name: listings of those that the controller sends, and paths of those on the host.
    sent: dict[str, Listing]
    copied: dict[str, str]
    # By the keys of Job.generated.
    configs: dict[str, ConfigCopy]
    # The controller's folders for this job's results and for reports, if the controller is this host.
    fetch_to: str
    reports: str
    # Only when the host asks for it, since every config must be parsed once more.
    version_1: Version1 | None = None
    # The URL to post to when the job ends. It is a secret, and no input.
    notify: str = field(default="", repr=False)


@dataclass(frozen=True)
class Desired(Message):
    requests: list[Request]
    # The host's path of a tar file with the input files that it lacked, each named by its checksum.
    archive: str | None
    # The directories of the jobs whose results the controller fetches, each with its `only`.
    fetching: dict[str, list[str]]
    # The checksum that the command `meshfleet` should have. Empty if it is not wanted.
    command: str = ""


@dataclass(frozen=True)
class Failure(Message):
    point: str
    # Failed, or interrupted.
    state: str
    exit_code: int | None
    host: str
    log: str
    last_lines: list[str]


@dataclass(frozen=True)
class Progress(Message):
    """How far the job in a run folder is."""

    directory: str
    staged: bool = False
    points: int = 0
    done: int = 0
    failed: int = 0
    interrupted: int = 0
    running: int = 0
    waiting: int = 0
    # Those of the waiting points that a scheduler holds.
    queued: int = 0
    # Why its points wait, and those of the reasons that cannot clear by themselves.
    pending_reasons: list[str] = field(default_factory=list)
    stuck_reasons: list[str] = field(default_factory=list)
    # The error of a Slurm that does not answer.
    outage: str = ""
    failures: list[Failure] = field(default_factory=list)
    # Whether the latest submission left points unfinished, and the end of its scheduler's log.
    was_submitted: bool = False
    scheduler_said: list[str] = field(default_factory=list)
    # Whether a driver is at work, which may be between two attempts of a point.
    has_driver: bool = False
    # The jobs upstream, while it waits for them; or why it was not submitted after them.
    waits_for: list[str] = field(default_factory=list)
    obstacle: Problem | None = None
    # Whether it was cancelled before its end, and has not been submitted since.
    is_cancelled: bool = False
    # The points that were cancelled alone. They are in no other count.
    cancelled: int = 0
    # An estimate, while it runs and once a point has ended.
    seconds_left: int | None = None

    @property
    def abandoned(self) -> int:
        """The points that stopped, or were submitted and never started."""
        return self.interrupted + (self.waiting - self.queued if self.was_submitted else 0)

    @property
    def is_finished(self) -> bool:
        return self.done == self.points and not self.waits_for and not self.obstacle

    @property
    def active(self) -> bool:
        return bool(self.queued or self.can_advance)

    @property
    def can_advance(self) -> bool:
        """Whether the job is worth waiting for."""
        is_queued = self.queued and not self.stuck_reasons
        return bool(self.running or is_queued or self.has_driver or self.waits_for)


@dataclass(frozen=True)
class Ranking(Message):
    """The top of a job's table of results."""

    path: str
    checksum: str
    metric: str
    maximize: bool
    # The metric of the best few points, by their names.
    best: dict[str, str]
    # How many finished points lack their values or their metric, and why the first does.
    faults: int
    first_fault: str
    # For plots: the names of the `parameters`, some `points` with their `score` and `values`, and how many
    # are `ranked`. Only a status has it.
    sample: dict[str, Any] | None = None


@dataclass(frozen=True)
class Converged(Message):
    # In the order of the requests.
    progress: list[Progress] = field(default_factory=list)
    # Of the stamps of each job that is fetched, by directory. If they are the controller's, it saves a call.
    stamp_digests: dict[str, str] = field(default_factory=dict)
    # The checksums of the input files that must be sent first. If there are any, nothing was done.
    lacking: list[str] = field(default_factory=list)
    # Nothing was done, since a point has a record of version 1.
    needs_version_1: bool = False
    # By directory, for the jobs that have one.
    rankings: dict[str, Ranking] = field(default_factory=dict)
    lacks_command: bool = False


@dataclass(frozen=True)
class Watch(Message):
    directories: list[str]
    # The longest wait for all of the jobs to come to rest.
    seconds: float = 0


@dataclass(frozen=True)
class Scope(Message):
    """The jobs that a status is to have: those in these directories, and the others on the host's record."""

    directories: list[str]
    # The names of the others to take. Empty for all.
    only: list[str]


@dataclass(frozen=True)
class Held(Message):
    """What the controller has of a job's results, and which of their files it wants."""

    # By point.
    stamps: dict[str, str]
    only: list[str]
    # The checksum of its table.
    table: str
    # How many bytes it has of each large point's archive, by that archive's name.
    parts: dict[str, int]


@dataclass(frozen=True)
class Part(Message):
    """A stretch of the archive of one large point."""

    # It changes with any of the point's files.
    name: str
    offset: int
    is_last: bool


@dataclass(frozen=True)
class Pack(Message):
    directory: str
    held: Held
    # The tar file to write.
    archive: str


@dataclass(frozen=True)
class Packed(Message):
    # Of each point in the archive.
    stamps: dict[str, str]
    # The fetched points that have been made again, or are no longer done.
    stale: list[str]
    # The fetched points that are neither in the sweep nor in the run folder.
    gone: list[str]
    # Why a finished point could not be packed.
    failed: dict[str, str]
    # The archive is full, and further points are left.
    more: bool
    # The checksum of the job's table. The archive has that, unless it is the controller's.
    table: str = ""
    # If the archive is only this part of one, which is that of the one point in `stamps`.
    part: Part | None = None


@dataclass(frozen=True)
class Setup(Message):
    """The settings that a transfer needs to plan a host's jobs."""

    # They replace these keys in every job.
    overrides: dict[str, str | bool | None]
    # The names of the jobs to take. Empty for all.
    only: list[str]
    python_setup: list[str]
    group: str
    ray_home: str
    environments: str
    wheelhouse_only: bool
    installs_command: bool = True


@dataclass(frozen=True)
class Python(Message):
    """The login's Python."""

    path: str
    home: str
    # Its LD_LIBRARY_PATH.
    libraries: str

    @property
    def command(self) -> list[str]:
        if self.libraries:
            return ["/usr/bin/env", f"LD_LIBRARY_PATH={self.libraries}", self.path]
        return [self.path]


@dataclass(frozen=True)
class JobSummary(Message):
    """What later tasks need of a job. It holds no secret."""

    name: str
    scheduler: str
    points: int
    nodes: int | None
    # How a sized job lies on its nodes.
    layout: str
    # The state that was asked for. Empty for a job that only the host's record has.
    wanted: str
    # The controller's folder for results, and the host and job that it belongs to.
    fetch_to: str | None
    owner: str
    progress: Progress
    # Patterns for the files to fetch. Empty for all.
    fetch_only: list[str] = field(default_factory=list)
    # Whether it has `results`, and their top once a point is done.
    has_results: bool = False
    ranking: Ranking | None = None
    # Why its run folder cannot be read.
    problem: Problem | None = None

    @property
    def is_awaited(self) -> bool:
        return self.wanted == "finished" and self.progress.can_advance


@dataclass(frozen=True)
class Summary(Message):
    """Of one host."""

    python: Python
    jobs: list[JobSummary]
    # Why each sized job that is left out does not fit.
    skipped: dict[str, str]
    # Whether a job has results to fetch, or fetched ones to set aside.
    needs_fetch: bool = False
    # For a status: why the jobs' definitions cannot be read.
    problems: list[Problem] = field(default_factory=list)


@dataclass(frozen=True)
class Collect(Message):
    summary: Summary
    # 0 is no limit.
    timeout: int


CONVERGE: Stage[Desired, Converged] = Stage(
    "converge", Effect.USER_FILES, secrets=("index_url", "wheelhouse", "install_environment")
)
# It takes directories.
RANK: Stage[list[str], dict[str, Ranking]] = Stage("rank", Effect.USER_FILES)
WATCH: Stage[Watch, list[Progress]] = Stage("watch", Effect.NONE)
# The scope's directories come first, in their order.
LIST: Stage[Scope, list[JobSummary]] = Stage("list", Effect.NONE)
# It takes the command's file in base64, or None to remove it. It returns where that is, if that is news.
COMMAND: Stage[str | None, str] = Stage("command", Effect.USER_FILES)
PACK: Stage[Pack, Packed] = Stage("pack", Effect.NONE)

# The role's tasks are transfers, which call the stages above. A job may hold secrets, so no step sees one.
APPLY: Stage[Setup, Summary] = Stage("apply", Effect.USER_FILES)
COLLECT: Stage[Collect, Summary] = Stage("collect", Effect.USER_FILES)
REMOVE: Stage[Setup, None] = Stage("remove", Effect.USER_FILES)
# Problems say why the jobs cannot be read.
STATUS: Stage[Setup, Summary | list[Problem]] = Stage("status", Effect.NONE)
