"""The one job model. Readers on the controller make it, a run folder stores it, and schedulers run it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypedDict

from .._host.messages import Message

# Text and placeholders' names in turn, text first and last.
Template = list[str]

# Where a job's points go: a folder each, ringdown's engine/<start time>, or the run folder itself.
NAMED, START_TIMES, SINGLE = "named", "start_times", "single"
# Schedulers.
ON_SLURM = ("slurm", "disbatch")


class Axis(TypedDict, total=False):
    """Parameters that vary together. It has `rows` of JSON literals, or else is a range of one parameter."""

    names: list[str]
    rows: list[list[str]]
    first: str
    step: str
    count: int


class Generated(TypedDict, total=False):
    """A file that each point gets its own copy of, such as a config."""

    # Strings, and indexes into the slots. The meaning leaves out comments, order and spacing.
    text: Sequence[str | int]
    meaning: Sequence[str | int]
    # Each is a template, or has a `literal`.
    slots: list[Template | dict[str, str]]
    # For INI, whose values are bare text, and go on after a line break in this way.
    untyped: bool
    continuation: str


class Packages(TypedDict, total=False):
    """What a job's Python environment is built from."""

    # Of all that decides its content.
    digest: str
    # Lines of a requirements file, and of a constraints file.
    requirements: list[str]
    constraints: list[str]
    # uv.lock or pyproject.toml, if uv is to read one, and the project's extras.
    source: str
    extras: list[str]
    # Lines that name where the locked packages came from, if not from the default index.
    locked_from: list[str]
    # Whether the project's settings for uv name an index.
    has_index: bool
    # The project's files and folders that uv needs.
    paths: list[str]
    # The versions that the project allows, as a request to uv and as a list such as ["3.12", "3.13"].
    python: str
    python_versions: list[str]
    # Except on Ray: where the host keeps environments, and whether a wheelhouse replaces the index.
    folder: str
    wheelhouse_only: bool


class ResultsFile(TypedDict, total=False):
    """The file in which each point leaves its values, and the one to rank them by."""

    file: str
    metric: str
    maximize: bool


@dataclass(frozen=True)
class Job(Message):
    name: str
    directory: str
    command: list[Template]
    scheduler: str = "local"
    layout: str = NAMED
    axes: list[Axis] = field(default_factory=list)
    seed: int = 0
    env: dict[str, Template] = field(default_factory=dict)
    setup: list[str] = field(default_factory=list)
    # By name.
    generated: dict[str, Generated] = field(default_factory=dict)
    # Where in a point's folder each of them stands, if not just under that name. Set on the host.
    places: dict[str, list[str]] = field(default_factory=dict)
    # Files at the top of the run folder, by name.
    extras: dict[str, str] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)
    # The names of the links whose content is not an input.
    untracked: list[str] = field(default_factory=list)
    # What must exist before submission, besides the command: paths on the host, and programs.
    needs: list[str] = field(default_factory=list)
    programs: list[str] = field(default_factory=list)
    packages: Packages = field(default_factory=Packages)
    # The folders of a point from which Python imports its project.
    python_path: list[str] = field(default_factory=list)
    results: ResultsFile = field(default_factory=ResultsFile)
    keep_partial: bool = False
    cpus: int = 1
    # A whole number, or a fraction of one GPU.
    gpus: float = 0
    memory_bytes: int = 0
    # The kind of GPU, and the hosts that may run a point, as the scheduler names them. Empty means any.
    accelerator: str = ""
    hosts: list[str] = field(default_factory=list)
    # The seconds that one attempt may take, or 0, and the further attempts of a point that fails.
    timeout: int = 0
    retries: int = 0
    # The run folders of the jobs that this one waits for, by name.
    upstream: dict[str, str] = field(default_factory=dict)
    # Only a sized job knows its nodes.
    nodes: int | None = None
    parallel: int | None = None
    sbatch_options: list[str] = field(default_factory=list)
    # The names of the built-in options that sbatch is not to get.
    sbatch_without: list[str] = field(default_factory=list)
    max_queued: int | None = None
    # The commands that start a Python of 3.9 or later, and a Ray driver.
    python: list[str] = field(default_factory=list)
    ray_launchers: list[str] = field(default_factory=list)
    # Set on the host: the stored set of input files, and the names at its top.
    inputs: str = ""
    input_names: list[str] = field(default_factory=list)

    @property
    def size(self) -> int:
        return count_points(self.axes)


def count_points(axes: list[Axis]) -> int:
    return math.prod(len(axis["rows"]) if "rows" in axis else axis["count"] for axis in axes)
