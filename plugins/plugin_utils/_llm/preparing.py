"""What the hosts get while the running models go on: software, measurements, images and files."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ...module_utils._host.network import Probe
from ...module_utils._host.problem import Problem
from ...module_utils._llm.contract import Benchmark, Preparation, Target
from ...module_utils._llm.node import Head, Worker
from ...module_utils._llm.supply.contract import Pull
from .._problems import refusal
from . import links
from .engines import LLAMA_CPP, llama_cpp
from .member import Member
from .order import PORTS_A_MODEL, ModelPlan
from .plan import Plan, Planner
from .supply.needs import Needs, Peer

# Ranks choose their own ports.
ANY_PORT = "1024-65535"


def llama_hosts(planner: Planner) -> list[Member]:
    names = {host for entry in planner.entries.values() if entry.engine == LLAMA_CPP for host in entry.hosts}
    return [member for name, member in planner.members.items() if name in names]


def software(planner: Planner, plan: Plan) -> dict[str, list[str]]:
    """The builds and environments that each host is to have."""
    found = {
        host: [part.node.software for part in own.parts.values() if part.node.software]
        for host, own in plan.desired.items()
    }
    # A host that gets no layers keeps its build, for the next plan.
    for member in llama_hosts(planner):
        found[member.name].append(member.build(planner.source))
    return found


def has_software(planner: Planner, plan: Plan) -> bool:
    """Whether every host has all of that, and nothing that is left over."""
    for host, wanted in software(planner, plan).items():
        member = planner.members[host]
        staying = {node.software for slug, node in member.seen.nodes.items() if slug in planner.untouched}
        installed = {*member.resources.builds, *member.resources.environments}
        if not set(wanted) <= installed <= {*wanted, *staying}:
            return False
    return True


def preparations(planner: Planner, plan: Plan) -> dict[str, Preparation]:
    targets = [pair for slug, model in plan.models.items() for pair in _targets(planner, slug, model)]
    return {
        host: Preparation(
            targets=[] if planner.check_mode else [target for caller, target in targets if caller == host],
            environments=[
                model.environment
                for model in plan.models.values()
                if model.environment and host in model.parts
            ],
            has_gateway=host == planner.leader.name,
        )
        for host in planner.members
    }


def benchmarks(planner: Planner) -> dict[str, Benchmark]:
    """A host is measured once for all llama.cpp's models."""
    found: dict[str, Benchmark] = {}
    for order in planner.orders({}, {}).values():
        if order.entry.engine == LLAMA_CPP:
            for host, benchmark in llama_cpp.benchmarks(order).items():
                earlier = found.get(host)
                found[host] = (
                    replace(earlier, targets=[*earlier.targets, *benchmark.targets]) if earlier else benchmark
                )
    return found


def pulls(planner: Planner) -> dict[str, Pull]:
    references: dict[str, list[str]] = {}
    for slug in _unpinned(planner):
        entry = planner.entries[slug]
        references.setdefault(entry.hosts[0], []).append(str(entry.image))
    return {
        host: Pull(list(dict.fromkeys(own)), planner.leader.settings.update)
        for host, own in references.items()
    }


def pulled(planner: Planner, replies: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    """Our tag for each model whose image was pulled."""
    found = {}
    for slug in _unpinned(planner):
        entry = planner.entries[slug]
        found[slug] = replies[entry.hosts[0]][str(entry.image)]
        if _pin(planner, slug) not in (None, found[slug]) and not (
            planner.leader.settings.update or planner.check_mode
        ):
            cause = f"No host has its image any more, and {entry.image} is now another one."
            raise refusal(
                entry.hosts[0], [entry.own(Problem(cause, "To take that, add -e llm_update=true."))]
            )
    return found


def needs(plan: Plan) -> dict[str, Needs]:
    return {
        host: Needs(
            [shard for model in plan.models.values() for shard in model.files.get(host, [])],
            [part.node.container.image for part in own.parts.values() if part.node.container],
        )
        for host, own in plan.desired.items()
    }


def origins(planner: Planner, plan: Plan) -> dict[str, str]:
    """The host that fetches each file and image."""
    found: dict[str, str] = {}
    for slug, model in plan.models.items():
        hosts = planner.entries[slug].hosts
        for shard in (shard for own in model.files.values() for shard in own):
            found.setdefault(shard.path, hosts[0])
        if container := model.head.container:
            found.setdefault(container.image, _holder(planner, container.image) or hosts[0])
    return found


def peers(planner: Planner) -> dict[str, Peer]:
    return {
        name: Peer(
            holdings=member.resources.holdings,
            machine=member.seen.machine,
            fabric=member.resources.fabric,
            address=links.named(member),
            port=_free_port(member),
            hub_cache=member.settings.hub_cache,
        )
        for name, member in planner.members.items()
    }


def _free_port(member: Member) -> int:
    """No model uses the last port of its block."""
    ports = range(member.settings.rpc_port + PORTS_A_MODEL - 1, 65536, PORTS_A_MODEL)
    return next((port for port in ports if port not in member.seen.machine.foreign_ports), 65535)


def _pin(planner: Planner, slug: str) -> str | None:
    record = planner.records.get(slug)
    return record.ranks.images.get(str(planner.entries[slug].image)) if record and record.ranks else None


def _holder(planner: Planner, image: str | None) -> str | None:
    return next(
        (name for name, one in planner.members.items() if image in one.resources.holdings.images), None
    )


def _unpinned(planner: Planner) -> list[str]:
    return [
        slug
        for slug, entry in planner.entries.items()
        if entry.image and (planner.leader.settings.update or not _holder(planner, _pin(planner, slug)))
    ]


def _targets(planner: Planner, slug: str, model: ModelPlan) -> Iterator[tuple[str, Target]]:
    """Who has to reach whom, for a model that changes. llama.cpp's workers are tried as they are measured."""
    nodes = {host: part.node for host, part in model.parts.items()}
    if all(planner.members[host].seen.nodes.get(slug) == node for host, node in nodes.items()):
        return

    def target(
        caller: str, source: str, host: str, address: str, port: int, ports: str
    ) -> tuple[str, Target]:
        problem = links.unreachable(planner.members[host], address, caller, source, ports)
        return caller, Target(Probe(host, address, port), problem)

    head: Head = model.head
    if (front := head.front) and front.gateway:
        yield target(
            front.leader, front.gateway.address, head.host, front.address, front.port, str(front.port)
        )
    for caller, own in nodes.items():
        for host, other in nodes.items():
            if host != caller and not any(isinstance(node, Worker) and node.rpc for node in (own, other)):
                yield target(caller, own.address, host, other.address, other.ports[-1], ANY_PORT)
