"""The ways to lay a model over hosts: which sizes divide it, and which hosts NCCL can connect."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...module_utils._host.problem import Problem
from .hf_config import Model
from .rank_layout import Candidate, Network, Wanted

# Of neighbouring hosts, for each count of them. It keeps a refusal quick in a large group.
MOST_RUNS = 8


@dataclass(frozen=True)
class Grid:
    """The engines number devices host by host, and give each stage the next `tensor` of them."""

    hosts: tuple[Candidate, ...]
    tensor: int
    pipeline: int

    @property
    def devices_per_host(self) -> int:
        return self.tensor * self.pipeline // len(self.hosts)

    @property
    def network(self) -> Network:
        first = self.hosts[0]
        if len(self.hosts) == 1:
            return Network.NONE
        if not first.fabric or not _on_fabric(self.hosts):
            return Network.SOCKETS
        return Network.FABRIC if len(self.hosts) == first.fabric.size else Network.PART_OF_FABRIC

    def missing_cable(self) -> tuple[str, str] | None:
        """NCCL joins each stage's devices in a loop, and also the devices at one place of all stages."""
        if self.hosts[0].accelerator == "cpu":
            return None
        owners = [host for host in self.hosts for _ in range(self.devices_per_host)]
        loops = [owners[start : start + self.tensor] for start in range(0, len(owners), self.tensor)]
        # A pipeline sends little, so it can do with sockets.
        if self.network is not Network.SOCKETS:
            loops += [owners, *(owners[place :: self.tensor] for place in range(self.tensor))]
        elif self.tensor > self.devices_per_host:
            return _gap(self.hosts) or (self.hosts[0].name, self.hosts[-1].name)
        return next(filter(None, map(_gap, loops)), None)


def grids(model: Model, hosts: Sequence[Candidate], wanted: Wanted) -> list[Grid]:
    """Those on the most hosts that the sizes allow, the fastest first."""
    _refuse_unfit_sizes(model, hosts, wanted)
    least, most = wanted.least_hosts or 1, min(len(hosts), wanted.most_hosts or len(hosts))
    gap = None
    for count in range(most, least - 1, -1):
        found = [
            Grid(chosen, tensor, pipeline)
            for chosen in subsets(hosts, count)
            for tensor, pipeline in _sizes(model, chosen, wanted)
        ]
        if connected := [grid for grid in found if not grid.missing_cable()]:
            return sorted(connected, key=_slowness)
        gap = gap or next((grid.missing_cable() for grid in found), None)
        # Leaving a listed host out would hide that it is cabled wrongly for this model.
        if found and count == len(hosts) and _on_fabric(hosts) and _gap(found[0].hosts):
            break
    if gap:
        on_ring = any(host.fabric and host.fabric.shape == "ring" for host in hosts)
        rule = (
            "On a ring, a model can use one host, two neighbours, or all hosts with one kind of parallelism."
            if on_ring
            else "Tensor parallelism between hosts needs the fabric."
        )
        raise Problem(f"{gap[0]} has no cable to {gap[1]}. {rule}", "Cable them, and put them in the fabric.")
    raise Problem(
        f"{_given_sizes(wanted) or 'The model'} cannot be laid out evenly on "
        f"{least if least == most else f'{least} to {most}'} of these hosts, "
        f"which have {sum(len(host.devices) for host in hosts)} devices.",
        "List other hosts.",
    )


def subsets(hosts: Sequence[Candidate], count: int) -> list[tuple[Candidate, ...]]:
    """Those worth trying, in rank order: neighbours in the list or on the fabric, and the roomiest."""
    cabled = sorted((host for host in hosts if host.fabric), key=_fabric_rank)
    roomiest = sorted(hosts, key=lambda host: -host.room)
    runs = [
        [*listed, *listed][start : start + count]
        for listed in (hosts, cabled)
        if len(listed) >= count
        for start in range(min(len(listed), MOST_RUNS))
    ]
    found = {}
    for run in (*runs, roomiest[:count]):
        names = frozenset(host.name for host in run)
        chosen = [host for host in hosts if host.name in names]
        found[names] = tuple(sorted(chosen, key=_fabric_rank) if _on_fabric(chosen) else chosen)
    return list(found.values())


def _refuse_unfit_sizes(model: Model, hosts: Sequence[Candidate], wanted: Wanted) -> None:
    kinds = {host.accelerator: host.name for host in reversed(hosts)}
    if len(kinds) > 1:
        listed = " and ".join(f"{name} has {kind}" for kind, name in sorted(kinds.items()))
        raise Problem(
            f"A model's hosts need one kind of accelerator, but {listed}.", "List hosts of one kind."
        )
    if len(hosts) < (wanted.least_hosts or 1):
        raise Problem(
            f"The recipe needs {wanted.least_hosts} hosts, and has {len(hosts)}.", "List more hosts."
        )
    tensor, pipeline = wanted.tensor_parallel or 1, wanted.pipeline_parallel or 1
    if what := model.indivisible(tensor, expert_parallel=wanted.expert_parallel):
        raise Problem(f"tensor_parallel {tensor} does not divide the model's {what}.", "Leave it out.")
    if pipeline > _most_stages(model):
        reason = (
            "an encoder has one stage" if model.is_encoder else f"the model has {len(model.layers)} layers"
        )
        raise Problem(f"pipeline_parallel is {pipeline}, but {reason}.", "Leave it out.")


def _sizes(model: Model, hosts: Sequence[Candidate], wanted: Wanted) -> Iterator[tuple[int, int]]:
    for each in range(1, min(len(host.devices) for host in hosts) + 1):
        total = each * len(hosts)
        for tensor in range(1, total + 1):
            pipeline, rest = divmod(total, tensor)
            # A stage is whole hosts, or a host is whole stages.
            if rest or (each % tensor and tensor % each) or pipeline > _most_stages(model):
                continue
            if wanted.tensor_parallel not in (None, tensor) or wanted.pipeline_parallel not in (
                None,
                pipeline,
            ):
                continue
            # Between CPUs it is slower than one host, so it is only done on request.
            if hosts[0].accelerator == "cpu" and tensor > (wanted.tensor_parallel or 1):
                continue
            if tensor % wanted.cache_shards == 0 and not model.indivisible(
                tensor, expert_parallel=wanted.expert_parallel
            ):
                yield tensor, pipeline


def _slowness(grid: Grid) -> tuple[int, int, bool]:
    return -grid.tensor, grid.pipeline, grid.network is Network.SOCKETS


def _most_stages(model: Model) -> int:
    return 1 if model.is_encoder else len(model.layers)


def _given_sizes(wanted: Wanted) -> str:
    given = {"tensor_parallel": wanted.tensor_parallel, "pipeline_parallel": wanted.pipeline_parallel}
    return " with ".join(f"{key} {size}" for key, size in given.items() if size)


def _on_fabric(hosts: Sequence[Candidate]) -> bool:
    return all(host.fabric and host.accelerator != "cpu" for host in hosts)


def _fabric_rank(host: Candidate) -> int:
    return host.fabric.rank if host.fabric else 0


def _gap(loop: Sequence[Candidate]) -> tuple[str, str] | None:
    for host, following in zip(loop, [*loop[1:], loop[0]]):
        if host.name != following.name and following.name not in host.neighbours:
            return host.name, following.name
    return None
