"""From surveys of ports in any state to what each host must become.

The first plan is made on the facts as they will be after addressing and tuning, so that every refusal comes
before any change. The second is made on what the hosts then report.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils._roce.contract import Desired, MeshPlan, PlannedPort
from ...module_utils._roce.layout import ENV_FILE, SHELL_FILE
from .._problems import HostProblem, Refusal, refuse_any
from . import cabling, claims, environment, mesh_plan, obstacles, ports, projection, surveys
from .cabling import Cabling
from .ports import Facts, Port
from .projection import Wiring
from .settings import Settings
from .surveys import Surveyed

CONTAINER_FLAGS = (
    f"--network host --device /dev/infiniband --cap-add IPC_LOCK --ulimit memlock=-1 --env-file {ENV_FILE}"
)
HOW_TO_USE = [f"In a shell:     . {SHELL_FILE}", f"In a container: {CONTAINER_FLAGS}"]


@dataclass(frozen=True)
class Plan:
    # A host that is left as it is has none.
    desired: dict[str, Desired] = field(default_factory=dict)
    summary: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Check mode could not find the cables, so a real run has more to do.
    is_incomplete: bool = False
    # Why it must not be followed. The hosts' previews may add to these, so that one error has them all.
    problems: list[HostProblem] = field(default_factory=list)
    links: list[list[Port]] = field(default_factory=list)


def plan(hosts: Mapping[str, Surveyed], *, missing: list[str], tuned: Facts, check_mode: bool) -> Plan:
    """`hosts` are in the inventory's order, and `missing` ones are outside the run."""
    present = {name: host for name, host in hosts.items() if host.settings.state == "present"}
    remote_users = {name: surveys.rdma_users(hosts, but=name) for name in hosts}
    planned = Plan()
    if missing:
        refuse_any(_needing_all_hosts(hosts, missing))
        planned = Plan(notes=[f"The RoCE fabric is left as it is: {', '.join(missing)} did not take part."])
    elif present:
        try:
            planned = _converge(present, remote_users, tuned)
        except Refusal:
            off = [name for name, host in present.items() if _has_ports_off(host)]
            if not (check_mode and off):
                raise
            refuse_any(obstacles.of_hosts(present, is_relayed=False))
            note = f"Ports of {', '.join(off)} are off, so check mode cannot find their cables."
            planned = Plan(notes=[f"{note} A real run turns them on and sets them up."], is_incomplete=True)
    for name, host in hosts.items():
        if name not in present:
            planned.desired[name] = Desired(host.settings.setup, {}, MeshPlan(), remote_users[name])
    return planned


def _has_ports_off(host: Surveyed) -> bool:
    return not all(port.enabled for port in host.seen.facts.ports.values())


def _needing_all_hosts(hosts: Mapping[str, Surveyed], missing: list[str]) -> Iterator[HostProblem]:
    remedy = "Run this with all of the group awake and within any --limit. Take a dead host out of the group."
    for name, host in hosts.items():
        stored, others = host.seen.plan, ", ".join(missing)
        if host.settings.state == "present" and not stored.ports:
            yield HostProblem(name, f"Its cables cannot be found without {others}.", remedy)
        elif host.settings.state == "absent" and stored.rules:
            yield HostProblem(name, f"It may be relaying the work of {others}, which did not answer.", remedy)


def for_the_role(
    facts: Facts, settings: Mapping[str, Settings], patched: Mapping[str, bool | None]
) -> tuple[Cabling, dict[str, Any]]:
    """The filter's plan, with ranks that follow the cables and with the user's variables."""
    common = next(iter(settings.values()))
    found = cabling.find(facts, list(settings), offload=common.offload, relays=common.relays)
    found = found.with_usable_ranks()
    planned = mesh_plan.of(found, facts, offload=common.offload, is_patched=all(patched.values()))
    for name, host in planned["hosts"].items():
        host["env"] = environment.overridden(host["env"], settings[name].environment)
    overrides = {name: value for name, value in common.environment.items() if name in planned["env"]}
    planned["env"] = environment.overridden(planned["env"], overrides)
    return found, planned


def _converge(hosts: Mapping[str, Surveyed], remote_users: Mapping[str, list[str]], tuned: Facts) -> Plan:
    ports.check_size(list(hosts))
    wired = projection.wiring(hosts)
    planned = _attempt(hosts, wired, tuned)
    problems = [*obstacles.of_hosts(hosts, is_relayed=wired.is_relayed), *wired.problems]
    # What goes wrong only after tuning is no file's fault.
    problems += planned.problems if tuned else _offering_take_over(hosts, wired, planned.problems)
    if not planned.desired:
        refuse_any(problems)
    desired = {name: replace(own, remote_users=remote_users[name]) for name, own in planned.desired.items()}
    return replace(planned, desired=desired, problems=problems)


def _attempt(hosts: Mapping[str, Surveyed], wired: Wiring, tuned: Facts) -> Plan:
    """It has only problems if the ports make no fabric."""
    problems: list[HostProblem] = []
    settings = {name: host.settings for name, host in hosts.items()}
    try:
        projected = projection.project(hosts, wired)
        problems += projected.problems
        facts = _as_tuned(projected.facts, tuned) if tuned else projected.facts
        patched = {name: host.seen.nccl_patched for name, host in hosts.items()}
        found, planned = for_the_role(facts, settings, patched)
    except Refusal as refusal:
        return Plan(problems=[*problems, *refusal.problems])
    desired = {
        name: Desired(
            host.settings.setup,
            projected.addresses[name],
            _mesh(name, host, found, planned["hosts"][name]),
            remote_users=[],
            take_over=projected.take_over[name],
        )
        for name, host in hosts.items()
    }
    offload = next(iter(settings.values())).offload
    return Plan(
        desired,
        summary=[*mesh_plan.summary(found, list(hosts), offload=offload), *HOW_TO_USE],
        notes=list(map(str, _notes(hosts, found))),
        problems=[*problems, *obstacles.partly_patched(hosts, found)],
        links=found.links,
    )


def _offering_take_over(
    hosts: Mapping[str, Surveyed], wired: Wiring, problems: list[HostProblem]
) -> Iterator[HostProblem]:
    """The problems, of which those that would go with the user's files say so."""
    files = {
        name: list(claimed)
        for name, host in hosts.items()
        if (claimed := claims.on_cabled_ports(host, wired.cabled[name]))
        and not host.settings.take_over
        and claims.can_take_over(host, wired.cabled[name])
    }
    remaining = problems
    if problems and files:
        taking = {n: replace(hosts[n], settings=replace(hosts[n].settings, take_over=True)) for n in files}
        remaining = _attempt({**hosts, **taking}, wired, tuned={}).problems
    for problem in problems:
        if problem in remaining:
            yield problem
        else:
            named = files.get(problem.host) or [f"{name}'s {file}" for name in files for file in files[name]]
            offer = f"Or set roce_mesh_take_over: true, which sets {' and '.join(named)} aside until removal."
            yield replace(problem, remedy=f"{problem.remedy} {offer}")


def _as_tuned(projected: Facts, tuned: Facts) -> Facts:
    """The fabric's ports as they now are. One that has gone counts as down."""
    found = {}
    for host, facts in projected.items():
        cabled = {
            netdev: tuned[host].ports.get(netdev) or replace(port, state="down")
            for netdev, port in facts.ports.items()
            if port.state == "up"
        }
        found[host] = replace(facts, ports=facts.ports | cabled)
    return found


def _mesh(name: str, host: Surveyed, found: Cabling, planned: Mapping[str, Any]) -> MeshPlan:
    """From a host's part of the filter's plan."""
    spare = {
        netdev: facts.rdma_device
        for netdev, facts in host.seen.facts.ports.items()
        if netdev not in planned["ports"] and facts.state == "down"
    }
    return MeshPlan(
        ports={netdev: PlannedPort(**port) for netdev, port in planned["ports"].items()},
        spare=spare,
        routes=[route["argv"] for route in planned["routes"]],
        rules=[entry["argv"] for entry in (*planned["rules"], *planned["markers"]) if "argv" in entry],
        markers=[marker["device"] for marker in planned["markers"] if "argv" not in marker],
        env=planned["env"],
        shape=found.shape,
        rank=found.rank_order.index(name),
        size=len(found.rank_order),
    )


def _notes(hosts: Mapping[str, Surveyed], found: Cabling) -> Iterator[HostProblem]:
    for name, host in hosts.items():
        cabled = {port.netdev for port in found.ports[name]}
        if lost := [netdev for netdev in host.seen.plan.ports if netdev not in cabled]:
            cause = f"{', '.join(lost)} had a cable, and the fabric now does without it."
            yield HostProblem(name, cause, "If that is not meant, reseat the cable and run site.yml.")
