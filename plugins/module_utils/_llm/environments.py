"""Python environments for engines. Each set of packages has its own, so nothing changes under a model."""

from __future__ import annotations

import re
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from .._host import disk, packages, uv
from .._host.changes import Changes
from .._host.host import SYSTEM_PATH
from .._host.installs import Installs
from .._host.messages import Message
from .._host.problem import Problem
from .._host.stages import Context
from . import layout

NO_PACKAGES = (
    "Check the model's packages and that the host reaches its package index, or set llm_index_url or "
    "llm_wheelhouse."
)
# With torch come the GPU's libraries.
ROOM_WITH_TORCH, ROOM_WITHOUT = 12 << 30, 1 << 30
COMPILERS = {"debian": "g++", "fedora": "gcc-c++", "arch": "gcc"}
HEADERS = {"debian": "libpython{}-dev", "fedora": "python{}-devel", "arch": "python"}
FIND_HEADERS = "import sysconfig; print(sysconfig.get_path('include'))"


@dataclass(frozen=True)
class Environment(Message):
    name: str
    packages: list[str]
    # A version or an interpreter.
    python: str


def path(name: str) -> Path:
    return _installs().path(name)


def installed() -> list[str]:
    return [name for name in _installs().names() if uv.is_whole(path(name))]


def install(context: Context, environment: Environment) -> None:
    """After layout.prepare, which makes the user and the folder."""
    folder = path(environment.name)
    if uv.note_if_lacking(context.changes, folder, environment.packages):
        _build(context, environment, folder)


def remove_others(changes: Changes, names: Collection[str]) -> None:
    # The cache holds links to their files, which would keep the disk as full.
    if set(_installs().names()) - set(names):
        changes.remove(_tools() / "cache")
    _installs().remove_others(changes, *names)
    if not names:
        for folder in (_installs().folder, _tools()):
            changes.remove(folder)


def _installs() -> Installs:
    return Installs(layout.SOFTWARE / "environments")


def _tools() -> Path:
    return layout.SOFTWARE / "tools"


def _build(context: Context, environment: Environment, folder: Path) -> None:
    tool = uv.Uv(context, _tools(), uv.sources(context), "llm", NO_PACKAGES)
    wanted = ", ".join(environment.packages)
    tool.install_itself()
    if not (folder / "bin/python").exists():
        tool.make_environment(
            folder,
            environment.python,
            doing=f"get Python {environment.python}",
            remedy="Install that version, or name an interpreter in the model's python, or give uv a mirror "
            "in llm_install_environment.",
        )
    uv.require_runnable(context.host, folder, layout.USER, "the model's python")
    lacking = tool.lacking(folder, environment.packages, doing=f"resolve {wanted}")
    disk.require_room(folder, ROOM_WITH_TORCH if "torch" in lacking else ROOM_WITHOUT, wanted)
    # Triton compiles C while a model runs.
    if any("triton" in name for name in lacking):
        _install_compiler_and_headers(context, folder)
    tool.install(folder, environment.packages, doing=f"install {wanted}", options=["--compile-bytecode"])
    uv.write_receipt(folder)


def _install_compiler_and_headers(context: Context, folder: Path) -> None:
    host, python = context.host, folder / "bin/python"
    if not shutil.which("g++", path=SYSTEM_PATH):
        package = COMPILERS[packages.family(host, wanted="g++")]
        packages.install(host, context.changes, package, subject="llm")
    remedy = "Install them, or set the model's python to an interpreter that has them."
    include = host.must(
        [python, "-I", "-c", FIND_HEADERS], doing="find Python's headers", remedy=remedy
    ).strip()
    if Path(include, "Python.h").exists():
        return
    if not (of_distribution := re.fullmatch(r"/usr/include/python(3\.\d+)", include)):
        raise Problem(f"Triton needs the headers of {python.resolve()}, and {include} lacks them.", remedy)
    package = HEADERS[packages.family(host, wanted="Python.h")].format(of_distribution[1])
    packages.install(host, context.changes, package, subject="llm")
