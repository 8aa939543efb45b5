"""How a point differs from what it was staged with."""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import Any

from .._host.problem import Problem
from .folder import RunFolder
from .inputs import LINK, InputSet
from .job import Job
from .point_folder import EXIT, LOG, Record
from .recipe import Recipe
from .store import Store

DEFINITION = "its command, config, seed, env or setup"
WITH_PACKAGES = "its packages, command, config, seed, env or setup"


class NeedsVersion1(Problem):
    """The controller must send the request again, with its `version_1`."""


class Comparison:
    def __init__(self, folder: RunFolder, inputs: InputSet) -> None:
        self._inputs, self._version_1 = inputs, _Version1(folder, inputs)
        self._stored = functools.cache(lambda name: Store(folder.inputs / name).record())
        self._changed_since = functools.cache(self._changed_inputs)

    def changes(self, record: Record, recipe: Recipe) -> list[str]:
        """What stays where it is on the host goes by its whole path."""
        named, before = self._inputs.named.of(recipe), record.get("named", {})
        changes = [*self._changed_since(record["inputs"])]
        if record["version"] == 1:
            recipe = Recipe(self._version_1.job, recipe.point)
            changes += filter(self._version_1.was_written_since, named)
        changes += (path for path, checksum in named.items() if before.get(path, checksum) != checksum)
        if record["values"] != recipe.point.values:
            changes.append("the type of a value")
        elif record["fingerprint"] != recipe.fingerprint:
            changes.append(WITH_PACKAGES if recipe.job.packages else DEFINITION)
        return changes

    def _changed_inputs(self, earlier: str) -> list[str]:
        inputs, stored = self._inputs, self._stored(earlier)
        if earlier == inputs.job.inputs:
            return []
        before, now = stored.get("checksums", {}), inputs.checksums
        # Saying that something is no input is not itself a change.
        exempt = {LINK + name for name in (*stored.get("untracked", ()), *inputs.job.untracked)}
        changed = {key for key in before.keys() ^ now.keys() if key not in exempt and key[0] != "/"}
        if stored and "files" not in stored:
            now = self._version_1.checksums
            changed &= self._version_1.last_staged.keys() ^ now.keys()
            new = (key for key in now.keys() - before.keys() if key[0] == "/")
            changed.update(filter(self._version_1.was_written_since, new))
        changed.update(key for key in before.keys() & now.keys() if before[key] != now[key])
        return [self._example(key, stored) for key in sorted(changed)]

    def _example(self, key: str, stored: dict[str, Any]) -> str:
        """One of the files that differ, for a folder."""
        if key in self._inputs.tracker.found:
            return f"{key}/{self._inputs.tracker.found[key].example}".rstrip("/")
        if "files" not in stored or key not in self._inputs.listings:
            return key
        differing = stored["files"].items() ^ self._inputs.listing.shared_checksums.items()
        return min((path for path, _ in differing if path.startswith(f"{key}/")), default=key)


class _Version1:
    """What a record of version 1 is held to, until it is renewed.

    It has no checksums of linked folders and named files, and took no addition to `files` for a change.
    """

    def __init__(self, folder: RunFolder, inputs: InputSet) -> None:
        self._folder, self._inputs = folder, inputs
        self.was_written_since = functools.cache(self._was_written_since)

    @functools.cached_property
    def job(self) -> Job:
        if not (old := self._inputs.request.version_1):
            raise NeedsVersion1(f"An earlier release has just staged {self._folder.path}.", "Run this again.")
        return replace(self._inputs.job, command=old.command, generated=old.generated)

    @functools.cached_property
    def checksums(self) -> dict[str, str]:
        """A config among the files counted byte for byte."""
        listings = self._inputs.listings.items()
        return {
            **self._inputs.checksums,
            **{name: replace(one, configs={}).checksum(name) for name, one in listings},
        }

    @functools.cached_property
    def last_staged(self) -> dict[str, str]:
        job = self._folder.stored_job()
        return dict(Store(self._folder.inputs / job.inputs).record().get("checksums", {})) if job else {}

    def _was_written_since(self, path: str) -> bool:
        """Since the folder's last run, so that what the job itself wrote there does not count."""
        return 0 < self._last_run < self._inputs.tracker.newest_write(path)

    @functools.cached_property
    def _last_run(self) -> int:
        points = self._folder.points(self._inputs.job)
        traces = (
            file for name in (f"{EXIT}*", LOG) for glob in (name, f"*/{name}") for file in points.glob(glob)
        )
        return max((file.stat().st_mtime_ns for file in traces), default=0)
