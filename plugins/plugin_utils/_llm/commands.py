"""A split as each host's node: llama.cpp's command line, and what its supervisor needs."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils._host.network import LOOPBACK
from ...module_utils._llm import layout
from ...module_utils._llm.node import PROTOCOL, Leader, Worker
from ...module_utils._llm.recipe import SERVER, WORKER
from ...module_utils._llm.stored_plan import Layers, Model
from . import llama_options
from .member import Link, Member
from .wanted import Wanted


def worker(member: Member, build: str, stages: list[Layers], link: Link, model: Model) -> Worker:
    own, port = [stage for stage in stages if stage.host == member.name], member.settings.rpc_port
    options = {"host": link.address, "port": port, "device": ",".join(stage.device for stage in own)}
    return Worker(
        build=build,
        protocol=PROTOCOL,
        argv=_argv(member, build, WORKER, options),
        environment={**_environment(member, build), "LLAMA_CACHE": str(layout.TENSORS / model.key)},
        held=llama_options.held(model, stages, member.name, leader=link.leader),
        address=link.address,
        port=port,
        watch_port=port + 1,
        leader=link.leader,
        leader_address=link.leader_address,
        weight_bytes=sum(stage.weight_bytes for stage in own),
    )


def wanted(member: Member) -> Wanted:
    settings = member.settings
    return Wanted(settings.context, settings.parallel, "generate", settings.objective, settings.split)


def leader(
    member: Member, build: str, stages: list[Layers], workers: dict[str, Worker], model: Model
) -> Leader:
    settings = member.settings
    address = member.seen.machine.tailnet_address or LOOPBACK
    options = {
        "alias": settings.name or model.name,
        "host": address,
        "port": settings.port,
        "api-key-file": layout.API_KEY,
    }
    servers = {host: f"{node.address}:{node.port}" for host, node in workers.items()}
    planned = llama_options.server(
        model, wanted(member), stages, leader=member.name, workers=servers, folder=layout.RUNTIME
    )
    return Leader(
        build=build,
        protocol=PROTOCOL,
        argv=[*_argv(member, build, SERVER, options), *planned, "--offline", "--no-webui"],
        environment={**_environment(member, build), **llama_options.ENVIRONMENT},
        held=llama_options.held(model, stages, member.name, leader=member.name),
        address=address,
        url=f"http://{address}:{settings.port}",
        model=model.key,
        shards={name: shard.path for name, shard in llama_options.file_names(model).items()},
        loaded_file=str(layout.LOADED),
        workers=workers,
    )


def _argv(member: Member, build: str, program: str, options: Mapping[str, object]) -> list[str]:
    argv = [str(layout.BUILDS / build / program)]
    for name, value in {**options, "threads": member.threads}.items():
        argv += [f"--{name}", str(value)]
    return argv


def _environment(member: Member, build: str) -> dict[str, str]:
    return {"LD_LIBRARY_PATH": str(layout.BUILDS / build), **member.settings.setup.environment}
