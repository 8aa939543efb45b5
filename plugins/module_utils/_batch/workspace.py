"""A point's generated files, links and earlier attempts. Its copy of the job's `files` is its `tree`."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from . import disk
from .folder import NEEDS, OWN, top_names
from .job import SINGLE, START_TIMES, Job
from .point_folder import STARTED, PointFolder, Record
from .point_tree import Tree
from .recipe import PARAMETERS


def staged_links(job: Job, point: Path, stores: Path) -> dict[str, str]:
    """Each link of a waiting point, and its target. A folder that holds a config is filled when it runs."""
    # Relative, so that a run folder can be moved or archived whole.
    store = os.path.relpath(stores / job.inputs, point) if job.input_names else ""
    own = {path.partition("/")[0] for paths in job.places.values() for path in paths}
    return {**{name: f"{store}/{name}" for name in job.input_names if name not in own}, **outer_links(job)}


def outer_links(job: Job) -> dict[str, str]:
    """The links that a point has while it runs, too."""
    if not job.upstream:
        return job.links
    return {**job.links, NEEDS: {START_TIMES: "../../", SINGLE: ""}.get(job.layout, "../") + f"{OWN}/{NEEDS}"}


def staged_names(job: Job) -> set[str]:
    """The entries of a waiting point."""
    generated = (path for key in job.generated for path in job.places.get(key, [key]))
    return {PARAMETERS, *(path.partition("/")[0] for path in generated), *job.input_names, *outer_links(job)}


def fill(point: Path, generated: Mapping[str, str], links: Mapping[str, str]) -> None:
    # Plain strings, since making a Path costs as much as the system call.
    for path, text in generated.items():
        if "/" in path:
            os.makedirs(f"{point}/{path.rpartition('/')[0]}", exist_ok=True)  # noqa: PTH103
        write(f"{point}/{path}", text, 0o777 if text.startswith("#!") else 0o666)
    for name, target in links.items():
        os.symlink(target, f"{point}/{name}")  # noqa: PTH211


def write(path: str, text: str, mode: int) -> None:
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
        file.write(text.encode())


@dataclass(frozen=True)
class Workspace:
    point: PointFolder
    job: Job
    # The folder of the stored sets of input files.
    stores: Path

    @cached_property
    def tree(self) -> Tree:
        return Tree(self.point.path, self.stores / self.job.inputs)

    @cached_property
    def _links(self) -> dict[str, str]:
        return staged_links(self.job, self.point.path, self.stores)

    def as_recorded(self, record: Record) -> Workspace:
        """With the input files that the point was staged with, which may be those of an earlier sweep."""
        return replace(self, job=replace(self.job, inputs=record.get("inputs", self.job.inputs)))

    def contents(self) -> list[str]:
        shared = top_names(self.job)
        return [name for name in self.point.contents() if name not in shared]

    def output(self) -> list[str]:
        """All that is neither an input as it was nor one of our links, parents first."""
        names = [name for name in self.point.contents() if not self.is_our_link(name)]
        return [path for path, is_input in self.tree.walk(names) if not is_input]

    def is_as_staged(self, generated: Mapping[str, str], but: Collection[str] = ()) -> bool:
        # The usual case, in few calls.
        if {*self.untouched(generated)} == {*generated, *self._links} == {*self.contents()}.difference(but):
            return True
        found = {path for path, is_link in self.tree.walk(self.contents()) if not is_link}
        others = found.difference(*map(_prefixes, generated), but)
        links = {*others, *outer_links(self.job)}
        return self.read(generated) == generated and all(map(self.is_our_link, links))

    def untouched(self, generated: Mapping[str, str]) -> list[str]:
        """The files and links at the top that are just as staging writes them."""
        folder, found = str(self.point.path), []
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_symlink():
                    is_same = os.readlink(entry) == self._links.get(entry.name)  # noqa: PTH115 (quicker)
                else:
                    text = generated.get(entry.name)
                    is_same = text is not None and entry.is_file() and disk.read(entry.path) == text.encode()
                if is_same:
                    found.append(entry.name)
        return found

    def read(self, paths: Iterable[str]) -> dict[str, str]:
        """The text of those that are files of the point's own."""
        files = ((path, self.point.path / path) for path in paths)
        return {
            path: file.read_bytes().decode(errors="replace")
            for path, file in files
            if file.is_file() and self._is_own(path)
        }

    def is_our_link(self, name: str) -> bool:
        if not (target := outer_links(self.job).get(name)):
            return False
        path = self.point.path / name
        return path.is_symlink() and str(path.readlink()) == target

    def fill_in(self, generated: Mapping[str, str]) -> None:
        """Write what is missing."""
        links = self._links
        there = {path for path in (*generated, *links) if os.path.lexists(f"{self.point.path}/{path}")}
        fill(
            self.point.path,
            {path: text for path, text in generated.items() if path not in there},
            {name: target for name, target in links.items() if name not in there},
        )

    def set_aside(self) -> None:
        """Move what a run left into a folder of its own."""
        # The exit marker goes first, so that a result that is half moved is not done.
        aside = self.point.new_attempt()
        for name in self.point.end_markers():
            with contextlib.suppress(FileNotFoundError):
                (self.point.path / name).rename(aside / name)
        self.tree.take_out(self.contents())
        for name in self.contents():
            (self.point.path / name).rename(aside / name)
        with contextlib.suppress(OSError):
            aside.rmdir()

    def start_afresh(self, generated: Mapping[str, str], earlier: Record) -> None:
        self.as_recorded(earlier).set_aside()
        self.fill_in(generated)
        (self.point.path / STARTED).unlink(missing_ok=True)

    def vacate(self, paths: Iterable[str]) -> None:
        """Set aside whatever has one of these paths, or stands where a folder on the way to one must."""
        taken = set()
        for path in paths:
            blocking = (prefix for prefix in _prefixes(path) if not disk.is_folder(self.point.path / prefix))
            if os.path.lexists(self.point.path / (first := next(blocking, path))):
                taken.add(first)
        self.point.move_aside([path for path in taken if taken.isdisjoint(_prefixes(path)[:-1])])

    def _is_own(self, path: str) -> bool:
        return not any((self.point.path / prefix).is_symlink() for prefix in _prefixes(path))


def _prefixes(path: str) -> list[str]:
    """The folders on the way to a path, and then itself."""
    return list(itertools.accumulate(path.split("/"), "{}/{}".format))
