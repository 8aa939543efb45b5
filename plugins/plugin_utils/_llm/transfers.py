"""Stages that run on the controller: sharing builds, and those of `supply`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ...module_utils._host import lock
from ...module_utils._host.stages import Handlers
from ...module_utils._llm import contract
from ...module_utils._llm.contract import Build, SharedBuild
from .._fleet.remote import Remote
from . import source
from .supply import transfers as supply

HANDLERS = Handlers[Remote]()
HANDLERS.by_name.update(supply.HANDLERS.by_name)


@HANDLERS.handles(contract.BUILD)
def build(remote: Remote, request: SharedBuild) -> None:
    wanted = request.build
    if remote.check_mode:
        remote.result["changed"] = bool(wanted.binaries or wanted.recipe)
        return
    if recipe := wanted.recipe:
        archive = Path(recipe.archive).expanduser() if recipe.archive else _pinned_source(remote)
        remote.output.show(f"{remote.host}: building llama.cpp, which takes many minutes")
        wanted = replace(wanted, recipe=replace(recipe, archive=remote.send(archive, "source")))
    pack_to = remote.scratch("packed") if request.is_wanted else None
    remote.call(contract.INSTALL, replace(wanted, pack_to=pack_to))
    if pack_to:
        remote.fetch(pack_to, _packed(remote, wanted.name))


@HANDLERS.handles(contract.COPY_BUILD)
def copy_build(remote: Remote, name: str) -> None:
    if remote.check_mode:
        remote.result["changed"] = True
    else:
        remote.call(contract.INSTALL, Build(name, packed=remote.send(_packed(remote, name), "packed")))


def _packed(remote: Remote, build_name: str) -> Path:
    return remote.shared_folder / f"llama-{build_name}.tar.gz"


def _pinned_source(remote: Remote) -> Path:
    """Hosts of several kinds may ask at once, and it is downloaded once."""
    folder = remote.shared_folder / "llama-source"
    folder.mkdir(exist_ok=True)
    with lock.held(folder):
        return next(folder.glob("*.tar.gz"), None) or source.download(folder)
