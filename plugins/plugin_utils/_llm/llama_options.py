"""A split in llama.cpp's terms: the server's options, and what it then allocates on each host."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from ...module_utils._llm.node import CPU
from ...module_utils._llm.stored_plan import Layers, Model, Shard
from .split import Wanted

# As variables, which a release that does not know one ignores.
ENVIRONMENT = {
    # llama.cpp would move layers as it sees fit, and keep gigabytes of prompts that no plan counts.
    "LLAMA_ARG_FIT": "off",
    "LLAMA_ARG_CACHE_RAM": "0",
    # The leader then holds its own layers alone, and not a map of the whole file.
    "LLAMA_ARG_LOAD_MODE": "none",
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
    options = {
        "model": folder / next(iter(file_names(model))),
        "ctx-size": wanted.cells,
        "parallel": wanted.slots,
        # The log then has the size of each buffer.
        "log-verbosity": 4,
        **_placement(stages, leader, workers),
    }
    argv = [part for name, value in options.items() for part in (f"--{name}", str(value))]
    if wanted.parallel is None:
        argv.append("--kv-unified")
    if wanted.task == "embedding":
        argv.append("--embeddings")
    return argv


def file_names(model: Model) -> dict[str, Shard]:
    """llama.cpp finds a model's other files by the name of the first."""
    count = len(model.shards)
    names = [f"model-{n:05}-of-{count:05}.gguf" for n in range(1, count + 1)] if count > 1 else ["model.gguf"]
    return dict(zip(names, model.shards))


def held(model: Model, stages: list[Layers], host: str, *, leader: str) -> dict[str, int]:
    """All that a host allocates, by device."""
    found = {one.device: one.weight_bytes + one.cache_bytes for one in stages if one.host == host}
    if host == leader:
        found[CPU] = found.get(CPU, 0) + _embedding_bytes(model, stages, leader)
    return found


def planned_weights(model: Model, stages: list[Layers], *, leader: str) -> dict[str, int]:
    """By host, what llama.cpp's log is to show as its model buffers."""
    found = Counter({leader: _embedding_bytes(model, stages, leader)})
    for stage in stages:
        found[stage.host] += stage.weight_bytes
    return dict(found)


def _embedding_bytes(model: Model, stages: list[Layers], leader: str) -> int:
    # Where the leader's RAM holds the head too, a tied embedding is there once.
    has_head = (stages[-1].host, stages[-1].device) == (leader, CPU)
    return model.embedding_bytes - (model.tied_bytes if has_head else 0)


def _placement(stages: list[Layers], leader: str, workers: Mapping[str, str]) -> dict[str, object]:
    offloaded = [stage for stage in stages if (stage.host, stage.device) != (leader, CPU)]
    if not offloaded:
        return {"device": "none", "n-gpu-layers": 0}
    counts = [stage.end_layer - stage.start_layer for stage in offloaded]
    # llama.cpp counts the head as one more layer.
    counts[-1] += 1
    devices = (stage.device if stage.host == leader else f"RPC{n}" for n, stage in enumerate(offloaded))
    servers = dict.fromkeys(workers[stage.host] for stage in offloaded if stage.host != leader)
    return {
        # Before --device, which names what it adds.
        **({"rpc": ",".join(servers)} if servers else {}),
        "device": ",".join(devices),
        "n-gpu-layers": sum(counts),
        "tensor-split": ",".join(map(str, counts)),
    }
