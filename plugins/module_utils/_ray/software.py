"""uv, Python and Ray.

Each set of versions and packages gets an environment of its own, so nothing changes under a running node.
"""

from __future__ import annotations

import hashlib
import inspect
import json
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._host import accounts, packages
from .._host.changes import Changes
from .._host.host import SYSTEM_PATH, Host, read_text
from .._host.problem import Problem
from . import account, install_hook, proxies, scripts
from .layout import Layout

UV_VERSION = "0.14.0"
# Written last, and lists what was installed.
RECEIPT = "meshfleet-receipt.txt"
# Python runs a .pth file's lines as it starts, before it has put a module's name in sys.argv.
HOOKS = """\
import sys; sys.orig_argv[1:3] in (["-m", "pip"], ["-m", "uv"]) and __import__("meshfleet_install").main({!a})
import meshfleet_proxies; meshfleet_proxies.main()
"""
SOURCES = "Check that the host reaches its package index, or set ray_index_url or ray_wheelhouse."


@dataclass(frozen=True)
class Software:
    version: str
    python_version: str
    python: str | None
    packages: list[str]
    wheelhouse_only: bool
    wheelhouse: str | None = field(repr=False)
    index_url: str | None = field(repr=False)
    packages_index_url: str | None = field(repr=False)
    variables: dict[str, str] = field(repr=False)

    def folder(self, layout: Layout) -> Path:
        # The packages' index counts: the same `torch` is a CUDA build on one and a ROCm build on another.
        index = (self.packages_index_url or "").rpartition("@")[2]
        recipe = json.dumps([self.python, sorted(self.packages), index])
        name = f"{self.version}-py{self.python_version}-{hashlib.sha256(recipe.encode()).hexdigest()[:8]}"
        return layout.software / "environments" / name


@dataclass(frozen=True)
class Installer:
    host: Host
    changes: Changes
    layout: Layout
    software: Software

    def run(self) -> Path:
        folder = self.software.folder(self.layout)
        self._install_packages(folder)
        site = folder / f"lib/python{self.software.python_version}/site-packages"
        self._prepare_for_cloning(folder, site)
        self._add_hooks(site)
        return folder

    def _install_packages(self, folder: Path) -> None:
        software = self.software
        expected, found = set(read_text(folder / RECEIPT).splitlines()), _distributions(folder)
        if expected and expected <= found and (folder / "bin/python").exists():
            return
        before, after = (
            sorted(expected & found),
            sorted(expected) or [f"ray {software.version}", *software.packages],
        )
        if self.changes.note(folder, "\n".join(before), "\n".join(after)):
            self._install_uv()
            self._build(folder)
            (folder / RECEIPT).write_text("\n".join(sorted(_distributions(folder))))

    def _prepare_for_cloning(self, folder: Path, site: Path) -> None:
        """For a runtime_env, Ray copies the environment, runs its pip and activates the copy.

        This only adds to an environment, so it is safe under a running node.
        """
        is_relocatable = "relocatable = true" in read_text(folder / "pyvenv.cfg")
        if is_relocatable and any(site.glob("pip-*.dist-info")):
            return
        if not self.changes.note(folder, "", "relocatable, with pip"):
            return
        self._install_uv()
        remedy = f"Remove {folder}, and run this again."
        if not is_relocatable:
            scripts.make_relocatable(folder / "bin")
            self._make_environment(folder, str(folder / "bin/python"), f"update {folder}", remedy)
        # Ray depends on virtualenv, which carries pip's wheel, so no index or wheelhouse needs one.
        wheels = ["--no-index", "--find-links", site / "virtualenv/seed/wheels/embed"]
        self._must([self._uv, "pip", "install", "--python", folder, *wheels, "pip"], "install pip", remedy)

    def _add_hooks(self, site: Path) -> None:
        self.changes.file(site / "meshfleet_install.py", inspect.getsource(install_hook).encode())
        self.changes.file(site / "meshfleet_proxies.py", inspect.getsource(proxies).encode())
        self.changes.file(site / "meshfleet.pth", HOOKS.format(str(self.layout.sources_file)))

    def _make_environment(self, folder: Path, python: str, doing: str, remedy: str) -> None:
        # Relocatable, or the scripts in a copy of an embedded node's environment would run the original.
        options = ["--no-project", "--allow-existing", "--relocatable", "--python", python]
        # This PATH leaves out private interpreters, such as pyenv's, that the service user cannot run.
        self._must([self._uv, "venv", *options, folder], doing, remedy, PATH=SYSTEM_PATH)

    def _install_uv(self) -> None:
        if self.host.run([self._uv, "--version"]).stdout.split()[1:2] == [UV_VERSION]:
            return
        if not self.host.run([sys.executable, "-c", "import ensurepip"]).ok:
            if self.layout.home:
                raise Problem(f"{sys.executable} cannot make virtual environments.", "Install python3-venv.")
            packages.install(self.host, self.changes, "python3-venv", subject="ray")
        folder = self._uv.parents[1]
        self._must([sys.executable, "-m", "venv", "--clear", folder], "make an environment for uv", SOURCES)
        pip = [folder / "bin/python", "-m", "pip", "install", "--no-cache-dir", "--only-binary=:all:"]
        self._must([*pip, *self._offline(), f"uv=={UV_VERSION}"], "install uv", SOURCES)

    def _build(self, folder: Path) -> None:
        software = self.software
        if not (folder / "bin/python").exists():
            self._make_environment(
                folder,
                self._python(),
                f"get Python {software.python_version}",
                "Install that version, or name an interpreter in ray_python, or give uv a mirror in "
                "ray_install_environment.",
            )
        self._check_service_user_runs(folder)
        install = [self._uv, "pip", "install", "--python", folder, "--compile-bytecode"]
        ray = f"ray[default]=={software.version}"
        self._must([*install, *self._offline(), "--", ray], f"install {ray}", SOURCES)
        if software.packages:
            # Second, so that a vendor's index does not also supply its old copies of Ray's dependencies.
            index = software.packages_index_url
            self._must(
                [*install, *([] if index else self._offline()), "--requirements", "-"],
                "install ray_pip_packages",
                "Check ray_pip_packages and ray_pip_index_url.",
                stdin="\n".join([ray, *software.packages]),
                **({"UV_INDEX": index} if index else {}),
            )

    def _python(self) -> str:
        # An embedded node runs as the login user, whose own interpreter will do.
        running = "{}.{}".format(*sys.version_info)
        own = sys.executable if self.layout.home and running == self.software.python_version else None
        return self.software.python or own or self.software.python_version

    def _check_service_user_runs(self, folder: Path) -> None:
        python, user = folder / "bin/python", accounts.ids(account.USER)
        if not self.layout.home and not self.host.run([python, "-c", "import ssl"], user=user).ok:
            interpreter = python.resolve()
            shutil.rmtree(folder)
            raise Problem(
                f"The user {account.USER} cannot run {interpreter}.",
                "Set ray_python to an interpreter outside private home folders, or leave it unset.",
            )

    def _offline(self) -> list[str]:
        return ["--no-index"] if self.software.wheelhouse else []

    def _must(self, argv: list[Any], doing: str, remedy: str, stdin: str = "", **variables: str) -> None:
        # URLs may hold passwords, so they go in the environment and not on the command line.
        software = self.software
        environment = {
            "UV_CACHE_DIR": str(self.layout.software / "cache"),
            "UV_PYTHON_INSTALL_DIR": str(self.layout.software / "python"),
            **source_variables(software.wheelhouse, software.index_url),
            **variables,
            **software.variables,
        }
        # No limit of ours: torch is gigabytes, and both tools give up on a stalled download.
        self.host.must(argv, doing=doing, remedy=remedy, environment=environment, stdin=stdin, timeout=None)

    @property
    def _uv(self) -> Path:
        return self.layout.software / "uv/bin/uv"


def source_variables(wheelhouse: str | None, index_url: str | None) -> dict[str, str]:
    """What points both uv and pip at a wheelhouse and an index."""
    variables = {"UV_SYSTEM_CERTS": "1", "UV_NO_PROGRESS": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    if wheelhouse:
        url = wheelhouse if "://" in wheelhouse else Path(wheelhouse).expanduser().absolute().as_uri()
        variables["UV_FIND_LINKS"] = variables["PIP_FIND_LINKS"] = url
    if index_url:
        variables["UV_DEFAULT_INDEX"] = variables["PIP_INDEX_URL"] = index_url
    return variables


def remove_other_environments(changes: Changes, kept: Path) -> None:
    for folder in sorted(kept.parent.glob("*")):
        if folder != kept:
            changes.remove(folder)


def _distributions(folder: Path) -> set[str]:
    return {found.stem for found in folder.glob("lib/python*/site-packages/*.dist-info")}
