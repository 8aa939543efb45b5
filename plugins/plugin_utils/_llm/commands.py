"""A split as each host's node: llama.cpp's command line, and what its supervisor needs."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils._host.network import LOOPBACK
from ...module_utils._llm import layout
from ...module_utils._llm.node import CPU, PROTOCOL, Leader, Worker
from ...module_utils._llm.recipe import SERVER, WORKER
from ...module_utils._llm.stored_plan import Layers, Model
from .member import Link, Member
from .split import context_of

# As variables, which a release that does not know one ignores.
LEADER_ENVIRONMENT = {
    # llama.cpp would move layers as it sees fit, and keep gigabytes of prompts that no plan counts.
    "LLAMA_ARG_FIT": "off",
    "LLAMA_ARG_CACHE_RAM": "0",
    # The leader then holds its own layers alone, and not a map of the whole file.
    "LLAMA_ARG_LOAD_MODE": "none",
}


def worker(member: Member, build: str, stages: list[Layers], link: Link, model: Model) -> Worker:
    own, port = [stage for stage in stages if stage.host == member.name], member.settings.rpc_port
    options = {"host": link.address, "port": port, "device": ",".join(stage.device for stage in own)}
    return Worker(
        build=build,
        protocol=PROTOCOL,
        argv=_argv(member, build, WORKER, options),
        environment={**_environment(member, build), "LLAMA_CACHE": str(layout.TENSORS / model.key)},
        held=_held(member, stages),
        address=link.address,
        port=port,
        watch_port=port + 1,
        leader=link.leader,
        leader_address=link.leader_address,
        weight_bytes=sum(stage.weight_bytes for stage in own),
    )


def leader(
    member: Member, build: str, stages: list[Layers], workers: dict[str, Worker], model: Model
) -> Leader:
    settings, count = member.settings, len(model.shards)
    address = member.seen.machine.tailnet_address or LOOPBACK
    names = [f"model-{n:05}-of-{count:05}.gguf" for n in range(1, count + 1)] if count > 1 else ["model.gguf"]
    options = {
        "model": layout.RUNTIME / names[0],
        "alias": settings.name or model.name,
        "host": address,
        "port": settings.port,
        "api-key-file": layout.API_KEY,
        "ctx-size": context_of(settings) * settings.parallel,
        "parallel": settings.parallel,
        "log-verbosity": 4,
        **_placement(member.name, stages, workers),
    }
    held = _held(member, stages)
    held[CPU] = held.get(CPU, 0) + model.embedding_bytes
    return Leader(
        build=build,
        protocol=PROTOCOL,
        argv=[*_argv(member, build, SERVER, options), "--offline", "--no-webui"],
        environment={**_environment(member, build), **LEADER_ENVIRONMENT},
        held=held,
        address=address,
        url=f"http://{address}:{settings.port}",
        model=model.key,
        shards={name: shard.path for name, shard in zip(names, model.shards)},
        loaded_file=str(layout.LOADED),
        workers=workers,
    )


def _placement(leader_name: str, stages: list[Layers], workers: Mapping[str, Worker]) -> dict[str, object]:
    offloaded = [stage for stage in stages if (stage.host, stage.device) != (leader_name, CPU)]
    if not offloaded:
        return {"device": "none", "n-gpu-layers": 0}
    counts = [stage.end_layer - stage.start_layer for stage in offloaded]
    # llama.cpp counts the head as one more layer.
    counts[-1] += 1
    devices = (stage.device if stage.host == leader_name else f"RPC{n}" for n, stage in enumerate(offloaded))
    servers = ",".join(f"{node.address}:{node.port}" for node in workers.values())
    return {
        # Before --device, which names what it adds.
        **({"rpc": servers} if servers else {}),
        "device": ",".join(devices),
        "n-gpu-layers": sum(counts),
        "tensor-split": ",".join(map(str, counts)),
    }


def _argv(member: Member, build: str, program: str, options: Mapping[str, object]) -> list[str]:
    argv = [str(layout.BUILDS / build / program)]
    for name, value in {**options, "threads": member.threads}.items():
        argv += [f"--{name}", str(value)]
    return argv


def _environment(member: Member, build: str) -> dict[str, str]:
    return {"LD_LIBRARY_PATH": str(layout.BUILDS / build), **member.settings.setup.environment}


def _held(member: Member, stages: list[Layers]) -> dict[str, int]:
    own = (stage for stage in stages if stage.host == member.name)
    return {stage.device: stage.weight_bytes + stage.cache_bytes for stage in own}
