"""A job's Python environment, from its `packages` and the dependencies that its project declares."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...module_utils._batch.installing import CREDENTIALS, LOCK, PYPROJECT
from ...module_utils._batch.job import Job, Packages
from ...module_utils._host.digests import digest
from ...module_utils._host.problem import Problem
from ...module_utils._host.uv_wheel import DEFAULT_INDEX
from .requirements import ProjectFiles, Requirements
from .site import Site

REQUIREMENTS, PINNED_PYTHON, UV_SETTINGS = "requirements.txt", ".python-version", "uv.toml"
Toml = Mapping[str, Any]


def with_environment(
    job: Job, packages: Sequence[str], root: Path, checksums: Mapping[str, str], site: Site
) -> tuple[Job, list[str]]:
    """The job and any warnings. `checksums` are those of the project's files."""
    try:
        return _Reader(ProjectFiles(root, checksums), checksums).read(job, packages, site)
    except (AttributeError, KeyError, TypeError) as error:
        raise Problem(
            f"The project's {PYPROJECT} or {LOCK} has a key that is missing or of the wrong type: {error}.",
            "`uv lock` in the project says which.",
        ) from None


class _Reader:
    def __init__(self, files: ProjectFiles, checksums: Mapping[str, str]) -> None:
        self._files, self._checksums, self._wanted = files, checksums, Requirements(files)
        self._pyproject = self._toml(PYPROJECT)
        self._project: Toml = self._pyproject.get("project", {})
        self._tools: Toml = self._pyproject.get("tool", {})
        self._lock = self._toml(LOCK) if self._project else {}

    def read(self, job: Job, packages: Sequence[str], site: Site) -> tuple[Job, list[str]]:
        wanted = self._wanted
        for path in [] if self._lock else self._requirements_files():
            wanted.add_file(path)
        wanted.add((line for entry in packages for line in entry.splitlines()), "packages")
        source, locked_from = self._source(), self._read_lock()
        if source == PYPROJECT:
            wanted.paths.update(self._local_sources())
        job = replace(job, python_path=self._python_path())
        if not source and not wanted.packages:
            return job, self._warnings(job)
        found: Packages = {
            "requirements": [*wanted.options, *sorted(wanted.packages)],
            "constraints": sorted(wanted.constraints),
            "source": source,
            "extras": sorted(wanted.extras) if source else [],
            "locked_from": locked_from,
            **self._python(),
        }
        if {"index", "index-url", "extra-index-url"} & {*self._tools.get("uv", {}), *self._toml(UV_SETTINGS)}:
            found["has_index"] = True
        own = [name for name in (PYPROJECT, LOCK, UV_SETTINGS) if name in self._checksums]
        local = {path: self._checksums[path] for top in wanted.paths for path in self._files.under(top)}
        # Not the rest of pyproject.toml, where a linter's settings are.
        declared = [
            self._project.get("dependencies"),
            self._project.get("optional-dependencies"),
            self._tools.get("uv"),
        ]
        content = [
            found,
            sorted(local.items()),
            repr(declared),
            self._checksums.get(LOCK),
            self._checksums.get(UV_SETTINGS),
        ]
        found["digest"], found["paths"] = digest(content), sorted({*own, *wanted.paths})
        if job.scheduler != "ray":
            found["folder"] = site.host_path(site.environments, "batch_environments")
            found["wheelhouse_only"] = site.wheelhouse_only
        return replace(job, packages=found), self._warnings(job)

    def _toml(self, name: str) -> Toml:
        import tomllib

        try:
            return tomllib.loads(self._files.read(name)) if name in self._checksums else {}
        except tomllib.TOMLDecodeError as error:
            raise Problem(f"The project's {name} is not TOML: {error}.", "Correct it.") from None

    def _requirements_files(self) -> list[str]:
        named = self._tools.get("setuptools", {}).get("dynamic", {}).get("dependencies", {}).get("file", [])
        paths = [
            self._files.locate(path, PYPROJECT) for path in ([named] if isinstance(named, str) else named)
        ]
        # Windows and macOS find it in any case.
        return paths + [path for path in self._checksums if path.lower() == REQUIREMENTS]

    def _source(self) -> str:
        if not (
            self._project.get("dependencies")
            or (self._wanted.extras and "optional-dependencies" in self._project)
        ):
            return ""
        return LOCK if self._lock else PYPROJECT

    def _read_lock(self) -> list[str]:
        """Note what it installs from the project, and return the lines that name its other indexes."""
        lines = []
        for package in self._lock.get("package", []):
            for kind, place in package["source"].items():
                if kind == "registry" and "://" in place and place.rstrip("/") != DEFAULT_INDEX:
                    lines.append(f"--extra-index-url {place}")
                elif (
                    kind in ("registry", "path", "directory", "editable", "virtual")
                    and "://" not in place
                    and place != "."
                ):
                    if not place.startswith("/"):
                        self._wanted.paths.add(self._files.locate(place, LOCK))
                    if kind == "registry":
                        lines.append(f"--find-links {place}")
        if self._lock:
            self._check_lock()
        return list(dict.fromkeys(lines))

    def _check_lock(self) -> None:
        from packaging.requirements import InvalidRequirement, Requirement
        from packaging.utils import canonicalize_name

        for line in self._project.get("dependencies", []):
            try:
                wanted = Requirement(line)
            except InvalidRequirement:
                raise Problem(
                    f"{PYPROJECT} has {CREDENTIALS.sub('', line)!r}, which is no requirement.", "Correct it."
                ) from None
            versions = [
                one.get("version")
                for one in self._lock.get("package", [])
                if one["name"] == canonicalize_name(wanted.name)
            ]
            is_met = any(
                not version or wanted.specifier.contains(version, prereleases=True) for version in versions
            )
            may_differ = wanted.marker or (versions and "override-dependencies" in self._tools.get("uv", {}))
            if not is_met and not may_differ:
                raise Problem(
                    f"The project's {LOCK} lacks {wanted.name}{wanted.specifier}.", "Run `uv lock` there."
                )

    def _local_sources(self) -> list[str]:
        settings = self._tools.get("uv", {})
        sources = [
            one
            for entry in settings.get("sources", {}).values()
            for one in (entry if isinstance(entry, list) else [entry])
        ]
        paths = [one["path"] for one in sources if "path" in one]
        paths += (place for place in settings.get("find-links", []) if "://" not in place)
        folders = [path.rpartition("/")[0] for path in self._checksums if path.endswith(f"/{PYPROJECT}")]
        for pattern in settings.get("workspace", {}).get("members", []):
            paths += fnmatch.filter(folders, pattern)
        return [self._files.locate(path, PYPROJECT) for path in paths if not path.startswith("/")]

    def _python(self) -> Packages:
        from packaging.specifiers import InvalidSpecifier, SpecifierSet

        request = self._project.get("requires-python", "")
        if PINNED_PYTHON in self._checksums:
            pinned = re.search(
                r"^\s*(?:c?python[-@]?)?(3\.\d+)", self._files.read(PINNED_PYTHON), re.MULTILINE
            )
            request = f"=={pinned[1]}.*" if pinned else request
        try:
            allowed = SpecifierSet(request)
        except InvalidSpecifier:
            raise Problem(f"requires-python is {request!r}.", 'Write it as ">=3.10".') from None
        if not request:
            return {}
        minors = [f"3.{minor}" for minor in range(9, 30)]
        versions = [one for one in minors if any(f"{one}.{patch}" in allowed for patch in range(30))]
        return {"python": str(allowed), "python_versions": versions}

    def _python_path(self) -> list[str]:
        """Where an editable install would lead, for a project that is a package."""
        is_package = (
            self._wanted.has_project or "build-system" in self._pyproject or "setup.py" in self._checksums
        )
        if not is_package or "." in self._wanted.paths:
            return []
        return ["src", "."] if self._files.under("src") else ["."]

    def _warnings(self, job: Job) -> list[str]:
        setups = (self._files.read(name) for name in ("setup.py", "setup.cfg") if name in self._checksums)
        has_others = "dependencies" in self._tools.get("poetry", {}) or "dependencies" in self._project.get(
            "dynamic", []
        )
        is_read = self._source() or self._requirements_files() or "." in self._wanted.paths
        if is_read or not (has_others or any("install_requires" in text for text in setups)):
            return []
        return [
            f"Only its build tool can read the dependencies of job {job.name}'s project. To install them, "
            f"list them in {REQUIREMENTS}, or set `packages: [.]`."
        ]
