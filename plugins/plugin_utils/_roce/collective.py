"""An all-reduce over the whole fabric, with the ranks and the environment that users get."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._roce.contract import Rank, Reduced, Torch
from .._problems import HostProblem
from . import surveys
from .settings import FILES
from .surveys import Surveyed

DEFAULT_PYTHON = "python3"
# For the ranks to meet, and for each operation.
TIMEOUT = 120
# Otherwise NCCL falls back to TCP without a word, and gives no cause when it fails.
ONLY_RDMA = {"NCCL_NET": "IB", "NCCL_DEBUG": "WARN"}
REMEDIES = {
    "nccl": "A ring needs NCCL 2.30.7 or later, or sparkring's build. Each host's firewall must admit the "
    "others on the management network. roce_mesh_environment overrides any of NCCL's settings.",
    "gloo": "Each host's firewall must admit the others on the management network.",
}


@dataclass(frozen=True)
class AllReduce:
    ranks: dict[str, Rank] = field(default_factory=dict)
    # Why there are none.
    why_not: str = ""
    problems: list[HostProblem] = field(default_factory=list)


@dataclass(frozen=True)
class Outcome:
    # For the JSON. None if it was not run.
    item: dict[str, Any] | None = None
    line: str = ""
    problems: list[HostProblem] = field(default_factory=list)


def torches(hosts: Mapping[str, Surveyed]) -> dict[str, Torch]:
    """What to look for on each host. Nothing, if an all-reduce is out of the question."""
    if _obstacle(hosts):
        return {}
    return {
        name: Torch(host.settings.verify_python or DEFAULT_PYTHON, host.settings.verify_backend)
        for name, host in hosts.items()
    }


def plan(hosts: Mapping[str, Surveyed], unusable: Mapping[str, str | None], *, links_work: bool) -> AllReduce:
    """`unusable` has each host's answer to `torches`."""
    if reason := _obstacle(hosts) if links_work else "the paths must work first":
        return AllReduce(why_not=reason)
    torch = torches(hosts)
    if lacking := {name: why for name in hosts if (why := unusable.get(name, "no answer"))}:
        name, why = next(iter(lacking.items()))
        problems = [
            HostProblem(
                name,
                f"roce_mesh_verify_python ({torch[name].python}) cannot run an all-reduce: {why}",
                "Name a Python whose torch the login user can import.",
            )
            for name, why in lacking.items()
            if hosts[name].settings.verify_python
        ]
        hint = "roce_mesh_verify_python names a Python that has torch"
        return AllReduce(why_not=f"{name}'s {torch[name].python} cannot ({why}); {hint}", problems=problems)
    order = list(surveys.stored_ranks(hosts))
    first = hosts[order[0]]
    shared = {
        "WORLD_SIZE": str(len(order)),
        "MASTER_ADDR": surveys.management_address(first)
        or next(iter(first.seen.plan.ports.values())).ipv4.partition("/")[0],
        "MASTER_PORT": str(first.settings.verify_port),
    }
    admit = [address for host in hosts.values() for address in surveys.own_addresses(host)]
    source, ranks = (FILES / "all_reduce.py").read_text(encoding="utf-8"), {}
    for rank, name in enumerate(order):
        library = hosts[name].settings.setup.nccl_library
        own = {"RANK": str(rank), **({"LD_PRELOAD": library} if library else {})}
        ranks[name] = Rank(
            torch[name], source, ONLY_RDMA | hosts[name].seen.plan.env | shared | own, admit, TIMEOUT
        )
    return AllReduce(ranks)


def judge(planned: AllReduce, results: Mapping[str, Reduced]) -> Outcome:
    if not planned.ranks:
        return Outcome(line=f"No all-reduce was run: {planned.why_not}.", problems=planned.problems)
    backend = next(iter(planned.ranks.values())).torch.backend
    ended = {name: results.get(name, Reduced(error="no answer")) for name in planned.ranks}
    problems = [
        HostProblem(
            name, f"Rank {rank} of the all-reduce over {backend} failed: {one.error}", REMEDIES[backend]
        )
        for rank, (name, one) in enumerate(ended.items())
        if one.gbps is None
    ]
    gbps = None if problems else min(one.gbps or 0 for one in ended.values())
    figure = "failed" if gbps is None else f"{gbps:.3g} Gb/s of bus bandwidth"
    item = {"backend": backend, "ranks": list(ended), "gbps": gbps}
    return Outcome(item, f"All-reduce over {backend} on {', '.join(ended)}: {figure}", problems)


def _obstacle(hosts: Mapping[str, Surveyed]) -> str:
    for name, host in hosts.items():
        if host.settings.verify_backend == "none":
            return "roce_mesh_verify_backend is none"
        if host.settings.verify_backend == "nccl" and not host.seen.has_gpu:
            return f"{name} has no GPU"
        # It would take memory and links from that work.
        if host.seen.users:
            return f"RDMA is in use by {name}'s {host.seen.users[0]}"
    return ""
