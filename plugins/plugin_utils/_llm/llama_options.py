"""A split in llama.cpp's terms: the server's options, and what it then allocates on each host."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from ...module_utils._llm.node import CPU
from ...module_utils._llm.stored_plan import Extra, Layers, Model, Shard
from . import allocations
from .memory import CHECKPOINTS, Memory
from .wanted import Wanted

PROJECTOR_FILE = "projector.gguf"

# As variables, which a release that does not know one ignores.
ENVIRONMENT = {
    # llama.cpp would move layers as it sees fit, and keep gigabytes of prompts that no plan counts.
    "LLAMA_ARG_FIT": "off",
    "LLAMA_ARG_CACHE_RAM": "0",
    # Left to itself it turns this off at some splits, and its buffers then take gigabytes.
    "LLAMA_ARG_FLASH_ATTN": "on",
    # The leader then holds its own layers alone, and not a map of the whole file.
    "LLAMA_ARG_LOAD_MODE": "none",
    "LLAMA_ARG_ENDPOINT_METRICS": "1",
}


def server(
    model: Model,
    wanted: Wanted,
    stages: list[Layers],
    *,
    leader: str,
    workers: Mapping[str, str],
    folder: Path,
) -> list[str]:
    """`workers` has each worker's ADDRESS:PORT, and `folder` the files under their `file_names`."""
    memory, extras = Memory(model, wanted), {extra.what: extra for extra in stages[-1].extras}
    options = {
        "model": folder / next(iter(file_names(model))),
        "ctx-size": wanted.cells,
        "parallel": wanted.slots,
        # It would keep 32 for each request, of hundreds of megabytes each.
        "ctx-checkpoints": CHECKPOINTS if allocations.CHECKPOINTS in extras else 0,
        # The log then has the size of each buffer.
        "log-verbosity": 4,
        **_placement(memory, stages, leader, workers),
    }
    if projector := extras.get(allocations.PROJECTOR):
        # Unless told, it takes the first device, which may be a worker's.
        device = "none" if projector.device == CPU else projector.device
        options |= {"mmproj": folder / PROJECTOR_FILE, "mmproj-device": device}
    if wanted.is_embedding:
        options |= {"batch-size": memory.batch, "ubatch-size": memory.batch, "pooling": memory.pooling}
    argv = [part for name, value in options.items() for part in (f"--{name}", str(value))]
    if wanted.parallel is None:
        argv.append("--kv-unified")
    if wanted.is_embedding:
        argv.append("--embeddings")
    return argv


def file_names(model: Model) -> dict[str, Shard]:
    """llama.cpp finds a model's other files by the name of the first."""
    count = len(model.shards)
    names = [f"model-{n:05}-of-{count:05}.gguf" for n in range(1, count + 1)] if count > 1 else ["model.gguf"]
    found = dict(zip(names, model.shards))
    return {**found, PROJECTOR_FILE: model.projector.shard} if model.projector else found


def held(model: Model, stages: list[Layers], host: str, *, leader: str) -> dict[str, int]:
    """All that a host allocates, by device."""
    found = Counter({stage.device: stage.size for stage in stages if stage.host == host})
    if host == leader:
        for device, _, size in beside_layers(model, stages, leader=leader):
            found[device] += size
    return dict(found)


def beside_layers(model: Model, stages: list[Layers], *, leader: str) -> list[tuple[str, str, int]]:
    """The device, name and bytes of each further thing that the leader holds. The embedding is first."""
    # A plan of version 1 lists none.
    embedding = Extra(
        CPU, allocations.EMBEDDING, model.embedding_bytes - uncertain_weights(model, stages, leader=leader)
    )
    return [(extra.device, extra.what, extra.size) for extra in stages[-1].extras or [embedding]]


def planned_weights(model: Model, stages: list[Layers], *, leader: str) -> dict[str, int]:
    """By host, what llama.cpp's log is to show as its model buffers."""
    found = Counter({leader: beside_layers(model, stages, leader=leader)[0][2]})
    for stage in stages:
        found[stage.host] += stage.weight_bytes
    return dict(found)


def uncertain_weights(model: Model, stages: list[Layers], *, leader: str) -> int:
    """The leader may hold so much more or less than planned.

    Where its RAM holds a head that is the embedding again, the processor decides if that is a second copy.
    """
    return model.tied_bytes if (stages[-1].host, stages[-1].device) == (leader, CPU) else 0


def warnings(model: Model, wanted: Wanted, stages: list[Layers]) -> list[str]:
    found, has = [], {extra.what for extra in stages[-1].extras}
    if wanted.is_embedding:
        return []
    if model.trained_context and model.trained_context < wanted.context:
        found.append(f"{model.name} was trained on a context of only {model.trained_context}.")
    if model.projector and allocations.PROJECTOR not in has:
        found.append(f"{model.name} takes only text, since there is no room for {model.projector.place}.")
    if model.other_projectors:
        found.append(
            f"{model.name} takes only text. If {' or '.join(model.other_projectors[:3])} is its projector, "
            "name that in projector. Otherwise set projector: false."
        )
    if Memory(model, wanted).checkpoints() and allocations.CHECKPOINTS not in has:
        found.append(
            f"The leader's RAM has no room for checkpoints, so {model.name} may reread a chat at each turn."
        )
    return found


def _placement(
    memory: Memory, stages: list[Layers], leader: str, workers: Mapping[str, str]
) -> dict[str, object]:
    offloaded = [stage for stage in stages if (stage.host, stage.device) != (leader, CPU)]
    if not offloaded:
        return {"device": "none", "n-gpu-layers": 0}
    counts = [stage.end_layer - stage.start_layer for stage in offloaded]
    # llama.cpp counts the head as one more layer, and also the layers that it does not load.
    counts[-1] += 1 + memory.shape.skipped_layers
    devices = (stage.device if stage.host == leader else f"RPC{n}" for n, stage in enumerate(offloaded))
    servers = dict.fromkeys(workers[stage.host] for stage in offloaded if stage.host != leader)
    return {
        # Before --device, which names what it adds.
        **({"rpc": ",".join(servers)} if servers else {}),
        "device": ",".join(devices),
        "n-gpu-layers": sum(counts),
        "tensor-split": ",".join(map(str, counts)),
    }
