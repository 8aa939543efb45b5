"""What every reader returns, and the reading of the keys that all kinds of job share."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from ...module_utils._batch.contract import Version1
from ...module_utils._batch.folder import MANIFEST, SUBMIT_SCRIPT
from ...module_utils._batch.job import SINGLE, Job, Template
from ...module_utils._batch.point_folder import ATTEMPT, LOG, PREFIX
from ...module_utils._batch.recipe import PARAMETERS
from ...module_utils._host.problem import Problem
from .._fields import IDENTIFIER, Fields, file_name, text
from . import placeholders
from .configs import Config
from .projects import Project
from .site import Site, Source

COMMON_KEYS = "name directory state retry_failed on_change fetch notify env setup slurm".split()
POINT_KEYS = "scheduler resources parallel seed timeout retries".split()


@dataclass(frozen=True)
class Draft:
    job: Job
    # By their names in a point's folder.
    files: dict[str, Source] = field(default_factory=dict)
    # A sized job that is not chosen is only staged, whatever state is asked for.
    held: bool = False
    # Shown beside the job.
    remark: str = ""
    # The generated files that are copies of the user's configs, by the same keys.
    configs: dict[str, Config] = field(default_factory=dict)
    # None if version 1 read the job in the same way.
    read_version_1: Callable[[], Version1] | None = None
    # These two become `files` and the job's packages once the project has been listed.
    project: Project | None = None
    packages: list[str] = field(default_factory=list)

    @property
    def top_names(self) -> list[str]:
        """What the job puts at the top of a point's folder."""
        tops = {PurePosixPath(name).parts[0] for name in self.files}
        # The host decides between a config and one of `files`, since it may be that very file.
        tops |= {config.name for config in self.configs.values()}
        return [*tops, *self.job.links, *self.job.generated.keys() - self.configs]

    def __post_init__(self) -> None:
        ours = [PARAMETERS, LOG, *([MANIFEST, SUBMIT_SCRIPT] if self.job.layout == SINGLE else [])]
        for name, count in Counter([*ours, *self.top_names]).items():
            if count > 1 or name.startswith((PREFIX, ATTEMPT)):
                raise Problem(
                    f"A point's folder would have two files called {name}.",
                    f"Rename one, or list it once. {', '.join(ours)} are meshfleet's.",
                )


@dataclass
class Drafts:
    """All that one entry of batch_jobs gives."""

    jobs: list[Draft] = field(default_factory=list)
    # The sized jobs that do not fit, with the reason.
    skipped: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def directory(path: str, site: Site) -> str:
    whole = site.host_path(path, "directory")
    # Slurm rewrites a log's path that has a backslash, and a TaskFile has one line a task.
    if "\\" in whole or not whole.isprintable():
        raise Problem(f"directory is {whole!r}.", "Leave backslashes, tabs and line breaks out of it.")
    return whole


def command(fields: Fields, key: str = "command") -> list[str]:
    if not isinstance(fields.require(key), list) or not fields.items(key):
        remedy = "List the program and each argument. For shell syntax: [bash, -c, SCRIPT]."
        raise Problem(f"{fields.at(key)} is not a list of words.", remedy)
    return fields.texts(key)


def env(fields: Fields, known: Collection[str]) -> dict[str, Template]:
    variables, found = fields.part("env"), {}
    for name, value in variables.values.items():
        if not IDENTIFIER.fullmatch(name) or name.startswith("MESHFLEET_"):
            remedy = "Use letters, digits and '_', and not the prefix MESHFLEET_."
            raise Problem(f"{variables.where} has the name {name!r}.", remedy)
        if not isinstance(value, str):
            # The value may be a secret.
            raise Problem(f"{variables.at(name)} was not read as text.", "Quote it.")
        found[name] = placeholders.parse(text(value, variables.at(name)), known, variables.at(name))
    return found


def setup(fields: Fields) -> list[str]:
    return [re.sub(r"\r\n?", "\n", line) for line in fields.texts("setup")]


def files(fields: Fields, site: Site) -> dict[str, Source]:
    found: dict[str, Source] = {}
    for entry in fields.items("files"):
        source = site.source(entry, fields.at("files"))
        name = file_name(PurePosixPath(source.path).name, fields.at("files"))
        if found.setdefault(name, source) != source:
            raise Problem(
                f"{fields.at('files')} has two files called {name}.", "Rename one, or list their folders."
            )
    return found


def links(site: Site, *levels: Fields) -> tuple[dict[str, str], list[str]]:
    """The targets by name, and the names of those that are not tracked. Later levels win."""
    targets, is_tracked = {}, {}
    for given in (level.part("links") for level in levels):
        for key, entry in given.values.items():
            name = file_name(key, f"A key of {given.where}")
            values = entry if isinstance(entry, Mapping) else {"path": given.text(key)}
            link = Fields(values, given.at(key), ("path", "track"))
            targets[name] = site.host_path(link.text("path"), given.at(key))
            is_tracked[name] = "track" not in link or link.flag("track")
    return targets, sorted(name for name in targets if not is_tracked[name])
