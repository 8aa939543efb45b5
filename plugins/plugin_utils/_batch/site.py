"""The host that jobs are planned for, and the files that they name, there or on the controller."""

from __future__ import annotations

import codecs
import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...module_utils._host.problem import Problem
from .._fields import Fields

LARGEST_CONFIG = 4 << 20


def decode(content: bytes) -> str:
    """A list of names, which `>` in PowerShell saves as UTF-16."""
    is_utf_16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return (
        content.decode("utf-16", errors="replace")
        if is_utf_16
        else content.decode("utf-8-sig", errors="surrogateescape")
    )


@dataclass(frozen=True)
class Source:
    path: str
    on_host: bool

    def beside(self, name: str) -> Source:
        return Source(posixpath.join(posixpath.dirname(self.path), name), self.on_host)


@dataclass(frozen=True)
class Site:
    host: str
    # Every host that stages jobs.
    hosts: Sequence[str]
    home: str
    # Whether it is the controller itself.
    is_local: bool
    python: list[str]
    # Where the controller looks for relative paths. The first is the current folder.
    search: Sequence[Path]
    # A host's file, or None if it is not there.
    fetch: Callable[[str], bytes | None]
    ray_launchers: list[str] = field(default_factory=list)
    # The names of all hosts.
    inventory: Sequence[str] = ()
    # The controller's files that configure or record this run.
    run_files: Sequence[str] = ()
    # Where the host keeps jobs' environments, and whether its wheelhouse replaces the index.
    environments: str = "~/.cache/meshfleet"
    wheelhouse_only: bool = True

    def host_path(self, path: str, where: str) -> str:
        if path == "~" or path.startswith("~/"):
            path = self.home + path[1:]
        if not path or path.startswith(("~", "$")):
            raise Problem(
                f"{where} is {path!r}, which no shell will expand.", "Give the whole path, or use ~/."
            )
        return posixpath.normpath(posixpath.join(self.search[0] if self.is_local else self.home, path))

    def source(self, entry: object, where: str) -> Source:
        """A path on the controller, or a mapping with `path` and `on_host`."""
        return self.locate(
            Fields({"path": entry} if isinstance(entry, str) else entry, where, ("path", "on_host"))
        )

    def locate(self, fields: Fields) -> Source:
        path = fields.text("path")
        if fields.flag("on_host"):
            return Source(self.host_path(path, fields.at("path")), on_host=True)
        tried = [Path(posixpath.normpath(folder / Path(path).expanduser())) for folder in self.search]
        found = list({place.resolve(): place for place in tried if place.exists()}.values())
        if not path or not found:
            places = " or ".join(map(str, dict.fromkeys(tried)))
            raise Problem(
                f"{fields.where} names {path}, and the controller has no {places}.",
                "Correct the path. For a file that is on the host, write {path: ..., on_host: true}.",
            )
        if len(found) > 1:
            raise Problem(f"{fields.where} could mean {found[0]} or {found[1]}.", "Give the whole path.")
        return Source(str(found[0]), on_host=False)

    def read(self, source: Source, *, keep_crlf: bool = False) -> str:
        text = self.read_if_there(source, keep_crlf=keep_crlf)
        if text is None:
            place = self.host if source.on_host else "the controller"
            raise Problem(f"{source.path} is not a file that can be read on {place}.", "Correct the path.")
        return text

    def read_if_there(self, source: Source, *, keep_crlf: bool = False) -> str | None:
        if source.on_host:
            content = self.fetch(source.path)
        elif Path(source.path).is_file():
            with Path(source.path).open("rb") as file:
                content = file.read(LARGEST_CONFIG + 1)
        else:
            content = None
        if content is None:
            return None
        if len(content) > LARGEST_CONFIG:
            raise Problem(
                f"{source.path} is larger than {LARGEST_CONFIG >> 20} MiB.", "Name it under `files`."
            )
        try:
            return re.sub(r"\r(?!\n)" if keep_crlf else r"\r\n?", "\n", content.decode("utf-8-sig"))
        except UnicodeDecodeError as error:
            raise Problem(f"{source.path} is not UTF-8 text: {error}.", "Save it as UTF-8.") from None
