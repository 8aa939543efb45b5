"""Stages that run on the controller: reading the model, bringing it to the leader, and sharing builds."""

from __future__ import annotations

import base64
import functools
import zlib
from dataclasses import replace
from pathlib import Path

from ...module_utils._host import lock
from ...module_utils._host.digests import file_sha256
from ...module_utils._host.problem import Problem
from ...module_utils._host.stages import Handlers
from ...module_utils._llm import contract
from ...module_utils._llm.checksums import Checksum
from ...module_utils._llm.contract import Build, Delivery, ModelSource, Peek, Recording, SharedBuild
from ...module_utils._llm.stored_plan import Model, Shard
from .._fleet.remote import Remote
from .._problems import refusal
from .._sizes import show_size
from . import model_source, source
from .model_source import Head

HANDLERS = Handlers[Remote]()


@HANDLERS.handles(contract.READ_MODEL)
def read_model(remote: Remote, model: ModelSource) -> Model:
    try:
        if model.on_host:
            return model_source.read(model, functools.partial(_peek, remote), lambda _: [])
        found = _find_on_controller(model.place, remote.variables.get("inventory_dir"))
        return model_source.read(replace(model, place=found), model_source.peek_here, lambda _: [])
    except Problem as problem:
        raise refusal(remote.host, [problem]) from None


@HANDLERS.handles(contract.BRING_MODEL)
def bring_model(remote: Remote, shards: list[Shard]) -> None:
    for shard in remote.call(contract.FIND_UNCHECKED, shards):
        checksum = _bring_file(remote, shard, f"file {shards.index(shard) + 1} of {len(shards)}")
        spans = model_source.cached_spans(shard, functools.partial(_peek, remote))
        remote.call(contract.RECORD_CHECKSUMS, Recording(shard.path, checksum, spans))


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


def _find_on_controller(path: str, inventory_folder: str | None) -> str:
    tried = [Path(folder, Path(path).expanduser()).absolute() for folder in (".", inventory_folder or ".")]
    if found := next((file for file in tried if file.is_file()), None):
        return str(found)
    raise Problem(
        f"llm_model names {path}, and the controller has no {tried[0]}.",
        "Give the file's path. For a file that is on the leader, write {path: ..., on_host: true}.",
    )


def _peek(remote: Remote, places: list[str], length: int) -> list[Head]:
    files = remote.call(contract.PEEK, Peek(places, length))
    return [Head(file.size, file.stamp, zlib.decompress(base64.b64decode(file.packed))) for file in files]


def _bring_file(remote: Remote, shard: Shard, label: str) -> Checksum:
    if shard.origin:
        shard = replace(shard, sha256=file_sha256(Path(shard.origin)))
    arrival = remote.call(contract.BRING_FILE, Delivery(shard))
    while not arrival.checksum:
        if shard.origin:
            arrival = remote.call(contract.BRING_FILE, Delivery(shard, remote.send(shard.origin, "model")))
        else:
            done = f"{show_size(arrival.downloaded_bytes)} of {show_size(shard.size)}"
            remote.output.show(f"{remote.host}: downloaded {done} ({label})")
            arrival = remote.call(contract.BRING_FILE, Delivery(shard))
    return arrival.checksum


def _packed(remote: Remote, build_name: str) -> Path:
    return remote.shared_folder / f"llama-{build_name}.tar.gz"


def _pinned_source(remote: Remote) -> Path:
    """Hosts of several kinds may ask at once, and it is downloaded once."""
    folder = remote.shared_folder / "llama-source"
    folder.mkdir(exist_ok=True)
    with lock.held(folder):
        return next(folder.glob("*.tar.gz"), None) or source.download(folder)
