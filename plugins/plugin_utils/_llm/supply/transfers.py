"""Stages that run on the controller, to send files or to call a host more than once."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ....module_utils._host.digests import file_sha256
from ....module_utils._host.problem import Problem
from ....module_utils._host.stages import Handlers
from ....module_utils._llm.stored_plan import Model
from ....module_utils._llm.supply import contract, images, launch
from ....module_utils._llm.supply.contract import (
    Delivery,
    Ending,
    Gathered,
    Gathering,
    Pull,
    Recording,
    Snapshot,
    Source,
)
from ....module_utils._llm.supply.job import Item, Progress
from ....module_utils._llm.supply.shard import Shard
from ..._fleet.remote import Remote
from ..._problems import refusal
from ..._sizes import show_size
from .. import model_source
from .reading import Reader

HANDLERS = Handlers[Remote]()
# Checking more than this takes long enough to say so.
QUICK_BYTES = 4 << 30
REFERENCE = re.compile(r"[A-Za-z0-9][\w.:/@-]*", re.ASCII)


@HANDLERS.handles(contract.READ_MODELS)
def read_models(remote: Remote, sources: dict[str, Source]) -> dict[str, Model | Snapshot]:
    try:
        return {name: Reader(remote, source.on_host).read(source) for name, source in sources.items()}
    except Problem as problem:
        raise refusal(remote.host, [problem]) from None


@HANDLERS.handles(contract.PULL_IMAGES)
def pull_images(remote: Remote, pull: Pull) -> dict[str, str]:
    for reference in pull.references:
        if not REFERENCE.fullmatch(reference):
            raise Problem(
                f"{reference!r} is not an image's name.", "Give one such as vllm/vllm-openai:latest."
            )
    pinned = remote.call(contract.PIN_IMAGES, pull)
    return {one: pinned.get(one) or _pull(remote, one) for one in dict.fromkeys(pull.references)}


@HANDLERS.handles(contract.SEND_FILES)
def send_files(remote: Remote, items: list[Item]) -> None:
    for number, item in enumerate(items, 1):
        remote.output.show(
            f"{remote.host}: sending {item.source}, {show_size(item.size)} ({number} of {len(items)})"
        )
        remote.call(contract.MOVE_IN, Delivery(item, remote.send(item.source, "model")))


@HANDLERS.handles(contract.AWAIT_FILES)
def await_files(remote: Remote, size: int) -> list[Problem]:
    return _watch(
        remote, lambda now: f"received {show_size(now.received_bytes)} of {show_size(size)}, {now.activity}"
    )


@HANDLERS.handles(contract.RECORD_FILES)
def record_files(remote: Remote, ending: Ending) -> None:
    recordings = []
    for recording in ending.files:
        try:
            recordings.append(_with_spans(remote, recording))
        except Problem:
            if not ending.has_failed:
                raise
    remote.call(contract.RECORD_FILES, replace(ending, files=recordings))


@HANDLERS.handles(contract.GATHER)
def gather(remote: Remote, gathering: Gathering) -> Gathered:
    originals = {}
    if not remote.check_mode:
        if (size := sum(item.size for item in gathering.files)) > QUICK_BYTES:
            remote.output.show(f"{remote.host}: checking what it has of {show_size(size)}")
        originals = {name: file_sha256(Path(path)) for name, path in gathering.originals.items()}
    files = [replace(item, sha256=originals.get(item.name, item.sha256)) for item in gathering.files]
    return replace(remote.call(contract.GATHER, replace(gathering, files=files)), originals=originals)


@HANDLERS.handles(contract.PACK_IMAGES)
def pack_images(remote: Remote, names: list[str]) -> list[Item]:
    remote.output.show(f"{remote.host}: writing {', '.join(names)} to an archive, for the other hosts")
    return remote.call(contract.PACK_IMAGES, names)


def _pull(remote: Remote, reference: str) -> str:
    if remote.check_mode:
        remote.result["changed"] = True
        return images.pinned_name(reference, images.PENDING)
    remote.output.show(f"{remote.host}: pulling {reference}")
    remote.call(contract.START_PULL, reference)
    problems = _watch(remote, lambda now: f"pulling {reference}: {now.activity}")
    pinned = remote.call(contract.END_PULL, reference)
    # Docker's containerd store does not tell an image that was built here from one that was pulled.
    if problems and (not pinned or "/" in reference):
        raise problems[0]
    if not pinned:
        raise Problem(f"{reference} did not arrive.", f"Read why in `{launch.LOG_HINT}`, and run this again.")
    for problem in problems:
        remote.output.warn(f"{remote.host} uses the {reference} that it has. {problem.cause}")
    return pinned


def _watch(remote: Remote, describe: Callable[[Progress], str]) -> list[Problem]:
    while not (progress := remote.call(contract.WATCH_AGENT, None)).is_done:
        remote.output.show(f"{remote.host}: {describe(progress)}")
    return [Problem(*problem) for problem in progress.problems]


def _with_spans(remote: Remote, recording: Recording) -> Recording:
    if recording.spans is not None:
        return recording
    shard = Shard(recording.item.path, recording.item.size)
    return replace(recording, spans=model_source.cached_spans(shard, Reader(remote).peek))
