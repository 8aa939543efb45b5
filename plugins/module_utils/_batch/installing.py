"""Installing a job's packages with uv."""

from __future__ import annotations

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from string import Template
from typing import Any

from .._host import uv
from .._host.changes import Changes
from .._host.host import Completed, Host, run_command
from .._host.problem import Problem
from .._host.stages import Context
from .._host.uv import Sources, Uv
from .._host.vendor_index import UvFailed, VendorIndex
from .job import Job
from .point_tree import Tree

LOCK, PYPROJECT = "uv.lock", "pyproject.toml"
EXTRA_INDEX = "--extra-index-url "
CREDENTIALS = re.compile(r'(?<=://)[^/\s"\\]*@')


class Installer:
    def __init__(self, job: Job, root: Path, sources: Sources, login: Mapping[str, str]) -> None:
        def run(
            argv: Sequence[str | Path], environment: Mapping[str, str] | None = None, **options: Any
        ) -> Completed:
            return run_command(argv, environment={**login, **(environment or {})}, **options)

        self._job, self._packages, self._host = job, job.packages, Host(run)
        self._role = "ray" if job.scheduler == "ray" else "batch"
        remedy = (
            "Correct the job's dependencies. If the host has no way to the package index, "
            f"set {self._role}_index_url or {self._role}_wheelhouse."
        )
        context = Context(self._host, Changes(check_mode=False, state=root), home=root)
        self._login, variables = login, dict(sources.environment)
        # Such as a node's ray_pip_index_url. It is not for a job that says where its packages come from.
        self._hosts_vendors = variables.pop("UV_INDEX", "").split()
        if (
            self._packages["source"] == LOCK
            or "has_index" in self._packages
            or self._names("--index-url", EXTRA_INDEX)
        ):
            self._hosts_vendors = []
        sources = replace(sources, environment=variables)
        self._tools = [Uv(context, root, one, "batch", remedy) for one in self._in_turn(sources)]

    def install_uv(self) -> None:
        self._try_each(Uv.install_itself)

    def empty_cache(self) -> None:
        """Environments are hard links into it, so only this frees their room. A running uv stops it."""
        tool = self._tools[0]
        self._host.run(
            [tool.program, "cache", "clean"],
            environment={**tool.variables, "UV_LOCK_TIMEOUT": "1"},
            timeout=None,
        )

    def install(self, environment: Path, store: Path) -> None:
        self._try_each(lambda tool: self._install(tool, environment, store))

    def finish(self, environment: Path) -> None:
        """After a power cut, the receipt must not stand for empty files."""
        self._host.run(["sync", "--file-system", environment], timeout=None)
        uv.write_receipt(environment)

    def _in_turn(self, sources: Sources) -> list[Sources]:
        """The wheelhouse alone comes first, since uv fails on an index that is out of reach."""
        if self._names("--index-url"):
            # uv, unlike pip, would prefer ours.
            sources = replace(sources, index_url=None)
        if not sources.wheelhouse:
            return [sources]
        with_index = Sources(environment=sources.variables())
        if self._hosts_vendors:
            return [with_index]
        is_alone = self._packages.get("wheelhouse_only") and not self._names("--index-url", EXTRA_INDEX)
        return [sources] if is_alone else [sources, with_index]

    def _names(self, *options: str) -> bool:
        return any(line.startswith(options) for line in self._packages["requirements"])

    def _try_each(self, step: Callable[[Uv], None]) -> None:
        problems = []
        for tool in self._tools:
            try:
                return step(tool)
            except Problem as problem:
                problems.append(problem)
        causes = "\nWith the index as well as the wheelhouse: ".join(
            dict.fromkeys(one.cause for one in problems)
        )
        raise Problem(CREDENTIALS.sub("", causes), problems[-1].remedy)

    def _install(self, tool: Uv, environment: Path, store: Path) -> None:
        packages, doing = (
            self._packages,
            f"install the packages of job {self._job.name} on {os.uname().nodename}",
        )
        shutil.rmtree(environment, ignore_errors=True)
        tool.make_environment(
            environment,
            self._python(),
            doing=f"get the Python {packages.get('python', '')} of job {self._job.name}",
            remedy="Allow the host's version in `requires-python` and .python-version, or install that one, "
            f"or give uv a mirror in {self._role}_install_environment.",
        )
        # A build writes beside its sources, and the store must stay as it is.
        with tempfile.TemporaryDirectory(dir=environment) as scratch:
            project = Path(scratch, "project")
            self._copy_paths(store, project)
            Path(scratch, "constraints.txt").write_text("\n".join(packages["constraints"]), encoding="utf-8")
            options: list[str | Path] = ["--directory", project, "--constraints", "../constraints.txt"]
            extras = [f"--extra={extra}" for extra in packages["extras"]]
            installing = [*options, "--quiet", "--no-editable"]
            if packages["source"] == LOCK:
                pins = [*packages["locked_from"], self._export(tool, environment, project, extras)]
                # Their checksums are pinned, so any index may supply them.
                exactly = [*installing, "--no-deps", "--index-strategy=unsafe-best-match"]
                tool.install(environment, pins, doing=doing, options=exactly)
                if packages["requirements"]:
                    tool.install(
                        environment, [*pins, *packages["requirements"]], doing=doing, options=installing
                    )
                return
            requirements = self._install_vendors_own(tool, environment, [*options, *extras], doing)
            if packages["source"] == PYPROJECT:
                installing += ["--requirements", PYPROJECT, *extras]
            tool.install(environment, requirements, doing=doing, options=installing)

    def _install_vendors_own(
        self, tool: Uv, environment: Path, options: list[str | Path], doing: str
    ) -> list[str]:
        """Return the requirements without their further indexes, which may hold old copies of packages."""
        lines, variables = self._packages["requirements"], {**os.environ, **self._login, **tool.variables}
        others = [line for line in lines if not line.startswith(EXTRA_INDEX)]
        named = (
            Template(line.removeprefix(EXTRA_INDEX)).safe_substitute(variables)
            for line in lines
            if line not in others
        )
        vendors = [*self._hosts_vendors, *named]
        if not vendors or tool.sources.wheelhouse:
            return others
        files = [PYPROJECT, "-"] if self._packages["source"] == PYPROJECT else ["-"]
        resolve = ["pip", "compile", "--index-strategy=unsafe-first-match", *options]
        pins = self._host.must(
            [tool.program, *resolve, "--python", environment, *files],
            doing=doing,
            remedy=tool.remedy,
            environment={**tool.variables, "UV_INDEX": " ".join(vendors)},
            stdin="\n".join(others),
            timeout=None,
        )
        # What the job names as its index is the default one for this comparison too.
        variables.update(
            ("UV_DEFAULT_INDEX", line.partition(" ")[2]) for line in lines if line.startswith("--index-url ")
        )
        try:
            for url in vendors:
                VendorIndex(str(tool.program), str(environment), url, variables).install_own_among(pins)
        except UvFailed as failure:
            raise Problem(f"Could not {doing}: {failure}", tool.remedy) from None
        return others

    def _python(self) -> str:
        """The host's own, if the project allows it."""
        allowed = self._packages.get("python_versions")
        if allowed is None or "{}.{}".format(*sys.version_info) in allowed:
            return os.path.realpath(sys.executable)
        return self._packages["python"]

    def _copy_paths(self, store: Path, project: Path) -> None:
        paths = self._job.input_names if "." in self._packages["paths"] else self._packages["paths"]
        project.mkdir()
        for path in paths:
            (project / path).parent.mkdir(parents=True, exist_ok=True)
        Tree(project, store).copy_in(paths)

    def _export(self, tool: Uv, environment: Path, project: Path, extras: list[str]) -> str:
        """As requirements. `uv sync` would use the lock's addresses, whatever mirror the host has."""
        options = ["--frozen", "--no-emit-project", "--no-default-groups", "--no-editable", "--no-annotate"]
        return self._host.must(
            [tool.program, "export", "--directory", project, "--python", environment, *options, *extras],
            doing=f"read the {LOCK} of job {self._job.name}",
            remedy="Run `uv lock` in the project.",
            environment=tool.variables,
        )
