"""From the hosts' previews to the work of a run, and from its outcome to keeping or undoing it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from ...module_utils._firewall import others
from ...module_utils._host import network
from ...module_utils._ray.contract import Cluster, Preview
from .._problems import HostProblem, refuse_any
from .plan import Plan


@dataclass(frozen=True)
class Work:
    # Of the hosts that are still in the run.
    previews: Mapping[str, Preview]
    restarting: list[str]
    # The cluster, if it is up and no node has anything to do.
    settled: Cluster | None


@dataclass(frozen=True)
class Verdict:
    # Why each host that is not in the cluster is not.
    faults: dict[str, str]
    going_back: list[str]


def converged_cluster(plan: Plan) -> Cluster | None:
    """The cluster, if every host already has its plan, and found nothing amiss when it was observed."""
    if plan.leaving or plan.stopping or plan.shared_change or plan.head not in plan.desired:
        return None
    previews, digest = {}, plan.roster.digest()
    for name, desired in plan.desired.items():
        seen = plan.hosts[name].seen
        has_plan = (seen.node, seen.roster_digest, seen.token_sha256) == (
            desired.node,
            digest,
            desired.token_sha256,
        )
        if not (has_plan and seen.preview):
            return None
        # It has also tried the members that are asleep.
        probes = [probe for probe in seen.preview.probes if probe.name in plan.desired]
        previews[name] = replace(seen.preview, probes=probes)
    return None if any(_blocked_paths(plan, previews)) else _settled(plan, previews)


def review(plan: Plan, previews: Mapping[str, Preview]) -> Work:
    refuse_any(_left_behind(plan, previews))
    refuse_any(_blocked_paths(plan, previews))
    restarting = [name for name, preview in previews.items() if preview.restarts]
    if plan.head in restarting:
        # A new head knows none of the old workers, which would take a minute to notice.
        restarting = [name for name in previews if plan.hosts[name].seen.node]
    return Work(previews, restarting, _settled(plan, previews))


def judge(plan: Plan, work: Work, faults: dict[str, str]) -> Verdict:
    """Only a changed node that is not up undoes a change."""
    switching = [name for name, preview in work.previews.items() if preview.switches]
    going_back = switching if faults.keys() & set(switching) else []
    if plan.head in going_back:
        going_back = [name for name in work.previews if plan.hosts[name].seen.node]
    return Verdict(faults, going_back)


def _settled(plan: Plan, previews: Mapping[str, Preview]) -> Cluster | None:
    cluster = previews[plan.head].cluster if plan.head in previews else None
    if not cluster or cluster.problem or cluster.missing.keys() & previews.keys():
        return None
    return None if any(preview.pending for preview in previews.values()) else cluster


def _left_behind(plan: Plan, previews: Mapping[str, Preview]) -> Iterator[HostProblem]:
    if plan.head in plan.desired and plan.head not in previews:
        yield HostProblem(
            plan.head, "The head has dropped out of this run.", "Mend that, and run this again."
        )
    elif plan.shared_change:
        for name in plan.roster.members:
            if name not in previews:
                yield HostProblem(
                    name,
                    f"It is asleep, failed or outside the limit, and a change of {plan.shared_change} "
                    "would lock it out. No node has switched.",
                    "Run this with it awake and ready. To do without it, list it with ray_state: absent.",
                )


def _blocked_paths(plan: Plan, previews: Mapping[str, Preview]) -> Iterator[HostProblem]:
    blocked: dict[tuple[str, str], dict[str, str]] = {}
    for name, preview in previews.items():
        own = plan.desired[name].node.address
        for probe in preview.probes:
            if probe.outcome == "unreachable":
                blocked.setdefault((probe.name, probe.address), {})[name] = own
            elif probe.source != own:
                yield HostProblem(
                    name,
                    f"It reaches {probe.name} from {probe.source}, but is admitted as {own}.",
                    f"Set ray_node_address to {probe.source}, or put every node on one network.",
                )
    for (name, address), sources in blocked.items():
        cause = f"Ray's ports at {address} cannot be reached from {', '.join(sources)}."
        yield HostProblem(name, cause, _how_to_open(plan, name, list(sources.values())))


def _how_to_open(plan: Plan, name: str, sources: list[str]) -> str:
    if name in plan.desired:
        node, firewall = plan.desired[name].node, plan.hosts[name].seen.machine.firewall
        if firewall:
            return others.how_to_open(firewall, network.port_ranges(node.port_numbers), sources)
        if node.on_tailnet:
            return "Check the tailnet's access policy, shields-up, and the host's own firewall."
    return "Check the host's own firewall and routes, or choose another ray_node_address."
