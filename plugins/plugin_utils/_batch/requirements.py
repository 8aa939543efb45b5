"""Reading pip's requirements, from a job's `packages` and from its project's files."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ...module_utils._batch.installing import CREDENTIALS
from ...module_utils._host.problem import Problem
from .site import LARGEST_CONFIG, decode

COMMENT = re.compile(r"(^|\s)#.*")
OPTION = re.compile(r"(-[a-z]|--[a-z-]+)[\s=]*(.*)")
SHORT_OPTIONS = {
    "-r": "--requirement",
    "-c": "--constraint",
    "-e": "--editable",
    "-f": "--find-links",
    "-i": "--index-url",
}
# A folder or a wheel, perhaps after a package's name, and then its extras or markers.
LOCAL = re.compile(
    r"(?:[\w.\[\],-]+\s*@\s*)?(?:file:(?!//))?(\.[^\[;]*|[\w.-]+/[^\[;]*|[\w.+-]+\.(?:whl|tar\.gz))(?:\[(.*)\])?\s*(?:;.*)?"
)


@dataclass(frozen=True)
class ProjectFiles:
    """Those that travel. Without a project there are none."""

    root: Path
    paths: Collection[str]

    def read(self, path: str) -> str:
        if (self.root / path).stat().st_size > 8 * LARGEST_CONFIG:
            raise Problem(f"{path} is larger than {LARGEST_CONFIG >> 17} MiB.", "List fewer dependencies.")
        return decode((self.root / path).read_bytes())

    def under(self, path: str) -> list[str]:
        return [one for one in self.paths if path in (".", one) or one.startswith(f"{path}/")]

    def locate(self, path: str, where: str) -> str:
        found = posixpath.normpath(path.strip())
        if not self.under(found):
            raise Problem(
                f"{where} names {path}, which is not among the project's files that are sent.",
                "Move it into the `project`, and see that neither .gitignore nor `exclude` leaves it out.",
            )
        return found


@dataclass
class Requirements:
    files: ProjectFiles
    # Options keep their order, which decides between indexes.
    options: list[str] = field(default_factory=list)
    packages: set[str] = field(default_factory=set)
    constraints: set[str] = field(default_factory=set)
    # The project's files and folders that are installed from.
    paths: set[str] = field(default_factory=set)
    # Whether there is an `-e .`, and its extras. A point imports that from its own copy.
    has_project: bool = False
    extras: set[str] = field(default_factory=set)
    _read: set[tuple[str, bool]] = field(default_factory=set)

    def add_file(self, path: str, *, constrains: bool = False) -> None:
        if (path, constrains) not in self._read:
            self._read.add((path, constrains))
            text = "\n".join(COMMENT.sub("", line).rstrip() for line in self.files.read(path).splitlines())
            self.add(text.replace("\\\n", " ").splitlines(), path, constrains=constrains)

    def add(self, lines: Iterable[str], where: str, *, constrains: bool = False) -> None:
        for line in filter(None, (" ".join(line.split()) for line in lines)):
            if option := OPTION.fullmatch(line):
                self._add_option(SHORT_OPTIONS.get(option[1], option[1]), option[2], where, constrains)
            else:
                (self.constraints if constrains else self.packages).add(self._package(line, where))

    def _add_option(self, name: str, value: str, where: str, constrains: bool) -> None:
        is_relative = "://" not in value and not value.startswith(("/", "$"))
        beside = posixpath.join(posixpath.dirname(where), value.strip("\"'"))
        local = LOCAL.fullmatch(value)
        if name in ("--requirement", "--constraint"):
            path = self.files.locate(CREDENTIALS.sub("", beside), where)
            if path not in self.files.paths:
                raise Problem(f"{where} names the folder {path} after {name}.", "Name a file.")
            self.add_file(path, constrains=constrains or name == "--constraint")
        elif name == "--editable" and local and posixpath.normpath(local[1].strip()) == ".":
            self.has_project = True
            self.extras.update(re.findall(r"[\w.-]+", local[2] or ""))
        elif name == "--editable":
            self.packages.add(self._package(f"./{value}" if is_relative and not local else value, where))
        elif name == "--find-links" and is_relative:
            path = self.files.locate(beside, where)
            self.paths.add(path)
            self.options.append(f"{name} ./{path}")
        else:
            self.options.append(f"{name} {value}".strip())

    def _package(self, line: str, where: str) -> str:
        """The line in one spelling, so that another is no change."""
        from packaging.requirements import InvalidRequirement, Requirement
        from packaging.utils import canonicalize_name

        if local := LOCAL.fullmatch(line):
            self.paths.add(self.files.locate(local[1], where))
        if local or "://" in line or line.startswith(("/", "$")):
            return line
        text, *options = re.split(r" (?=--[a-z])", line)
        try:
            requirement = Requirement(text)
        except InvalidRequirement:
            raise Problem(
                f"{where} has {line[:200]!r}, which is no requirement.",
                "Write it as pip takes it, such as numpy==2.1.0.",
            ) from None
        requirement.name = canonicalize_name(requirement.name)
        return " ".join([str(requirement), *options])
