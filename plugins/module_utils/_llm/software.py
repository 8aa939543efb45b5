"""Builds of llama.cpp on a host. Each has its own folder, so a new one disturbs none that runs."""

from __future__ import annotations

import contextlib
import shutil
import tarfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from .._host import packages
from .._host.changes import Changes
from .._host.host import SYSTEM_PATH, Host
from .._host.problem import Problem
from . import disk, layout, recipe
from .recipe import BENCH, OLD_WORKER, SERVER, WORKER

# By program, the package of each family.
TOOLS = {"cmake": {}, "make": {}, "g++": {"fedora": "gcc-c++", "arch": "gcc"}}
ROOM_TO_BUILD = 4 << 30


def installed() -> list[str]:
    return sorted(file.parent.name for file in layout.BUILDS.glob(f"*/{SERVER}"))


def stamp(binaries: str) -> list[Any]:
    """What tells the user's build from an earlier one in the same folder."""
    return [
        [name, file.stat().st_size, file.stat().st_mtime_ns] for name, file in _users_files(binaries).items()
    ]


def copy(changes: Changes, build: str, binaries: str) -> None:
    if changes.note(layout.BUILDS / build, "", f"a copy of {binaries}"):
        with _arriving(build, room=sum(entry[1] for entry in stamp(binaries))) as folder:
            for name, file in _users_files(binaries).items():
                shutil.copyfile(file, folder / name)


def compile_here(host: Host, changes: Changes, build: str, source: Path, how: Mapping[str, Any]) -> None:
    for program, names in TOOLS.items():
        if not shutil.which(program, path=SYSTEM_PATH):
            packages.install(
                host, changes, names.get(packages.family(host, wanted=program), program), subject="llm"
            )
    if changes.note(layout.BUILDS / build, "", "built from source"):
        with _arriving(build, room=ROOM_TO_BUILD) as folder:
            (work := folder / "work").mkdir()
            for made in recipe.compile_programs(host, source, work, **how):
                made.rename(folder / (WORKER if made.name == OLD_WORKER else made.name))
            shutil.rmtree(work)


def pack(build: str, archive: Path) -> None:
    with tarfile.open(archive, "w:gz", compresslevel=1) as packed:
        for file in (layout.BUILDS / build).iterdir():
            packed.add(file, file.name)


def unpack(changes: Changes, build: str, archive: Path) -> None:
    if changes.note(layout.BUILDS / build, "", "another host's build"):
        with _arriving(build, room=4 * archive.stat().st_size) as folder, tarfile.open(archive) as packed:
            for member in packed:
                # Plain files by their last name, whatever the other host sent.
                if content := member.isfile() and packed.extractfile(member):
                    with (folder / Path(member.name).name).open("wb") as file:
                        shutil.copyfileobj(content, file)


def remove_others(changes: Changes, build: str) -> None:
    for folder in layout.BUILDS.glob("*"):
        if folder.name != build:
            changes.remove(folder)


@contextlib.contextmanager
def _arriving(build: str, *, room: int) -> Iterator[Path]:
    folder = layout.SOFTWARE / "arriving"
    for leftover in (folder, layout.BUILDS / build):
        shutil.rmtree(leftover, ignore_errors=True)
    disk.require_room(layout.SOFTWARE, room, "llama.cpp")
    folder.mkdir()
    yield folder
    for file in folder.iterdir():
        file.chmod(0o755)
        disk.flush(file)
    layout.BUILDS.mkdir(exist_ok=True)
    folder.rename(layout.BUILDS / build)


def _users_files(binaries: str) -> dict[str, Path]:
    folder = Path(binaries)
    files = {name: folder / name for name in (SERVER, BENCH)}
    files[WORKER] = folder / (WORKER if (folder / WORKER).exists() else OLD_WORKER)
    if missing := [name for name, file in files.items() if not file.is_file()]:
        remedy = "Name the bin folder of a llama.cpp that was built with -DGGML_RPC=ON."
        raise Problem(f"llm_binaries, {folder}, lacks {', '.join(missing)}.", remedy)
    return {**files, **{file.name: file for file in sorted(folder.glob("*.so*"))}}
