"""Builds of llama.cpp on a host. Each has its own folder, so a new one disturbs none that runs."""

from __future__ import annotations

import contextlib
import platform
import shutil
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .._host import packages
from .._host.changes import Changes
from .._host.host import SYSTEM_PATH, Host
from .._host.installs import Installs
from .._host.problem import Problem
from . import layout
from .contract import Build, Recipe
from .recipe import BENCH, OLD_WORKER, SERVER, WORKER, compile_programs

BUILDS = Installs(layout.BUILDS)
# By program, its package in each family that names it otherwise.
TOOLS = {"cmake": {}, "make": {}, "g++": {"fedora": "gcc-c++", "arch": "gcc"}}
ROOM_TO_BUILD = 4 << 30


def installed() -> list[str]:
    return [name for name in BUILDS.names() if (BUILDS.path(name) / SERVER).exists()]


def stamp(binaries: str) -> list[Any]:
    """What tells the user's build from an earlier one in the same folder."""
    files = _users_files(binaries).items()
    return [
        platform.machine(),
        *([name, file.stat().st_size, file.stat().st_mtime_ns] for name, file in files),
    ]


def install(host: Host, changes: Changes, build: Build) -> None:
    if build.name not in installed():
        if build.binaries:
            _copy(changes, build.name, build.binaries)
        elif build.recipe:
            _compile(host, changes, build.name, build.recipe)
        elif build.packed:
            _unpack(changes, build.name, Path(build.packed))
    if build.pack_to and not changes.check_mode:
        with tarfile.open(build.pack_to, "w:gz", compresslevel=1) as packed:
            for file in BUILDS.path(build.name).iterdir():
                packed.add(file, file.name)


def _copy(changes: Changes, build: str, binaries: str) -> None:
    if changes.note(BUILDS.path(build), "", f"a copy of {binaries}"):
        files = _users_files(binaries)
        with _building(build, room=sum(file.stat().st_size for file in files.values())) as folder:
            for name, file in files.items():
                shutil.copyfile(file, folder / name)


def _compile(host: Host, changes: Changes, build: str, recipe: Recipe) -> None:
    for program, names in TOOLS.items():
        if not shutil.which(program, path=SYSTEM_PATH):
            package = names.get(packages.family(host, wanted=program), program)
            packages.install(host, changes, package, subject="llm")
    if changes.note(BUILDS.path(build), "", "built from source"):
        assert recipe.archive
        with _building(build, room=ROOM_TO_BUILD) as folder:
            (work := folder / "work").mkdir()
            for made in compile_programs(
                host,
                Path(recipe.archive),
                work,
                version=recipe.version,
                options=recipe.options,
                environment=recipe.environment,
            ):
                made.rename(folder / (WORKER if made.name == OLD_WORKER else made.name))
            shutil.rmtree(work)


def _unpack(changes: Changes, build: str, archive: Path) -> None:
    if changes.note(BUILDS.path(build), "", "another host's build"):
        with _building(build, room=4 * archive.stat().st_size) as folder, tarfile.open(archive) as packed:
            for member in packed:
                # Plain files by their last name, whatever the other host sent.
                if content := member.isfile() and packed.extractfile(member):
                    with (folder / Path(member.name).name).open("wb") as file:
                        shutil.copyfileobj(content, file)


@contextlib.contextmanager
def _building(build: str, *, room: int) -> Iterator[Path]:
    with BUILDS.building(build, what="llama.cpp", room=room) as folder:
        folder.mkdir()
        yield folder
        for file in folder.iterdir():
            file.chmod(0o755)


def _users_files(binaries: str) -> dict[str, Path]:
    folder = Path(binaries)
    files = {name: folder / name for name in (SERVER, BENCH)}
    files[WORKER] = folder / (WORKER if (folder / WORKER).exists() else OLD_WORKER)
    if missing := [name for name, file in files.items() if not file.is_file()]:
        remedy = "Name the bin folder of a llama.cpp that was built with -DGGML_RPC=ON."
        raise Problem(f"llm_binaries, {folder}, lacks {', '.join(missing)}.", remedy)
    return {**files, **{file.name: file for file in sorted(folder.glob("*.so*"))}}
