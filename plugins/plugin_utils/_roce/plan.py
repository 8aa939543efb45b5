"""From surveys of ports in any state to what each host must become.

The first plan is made on the facts as they will be after addressing and tuning, so that every refusal comes
before any change. The second is made on what the hosts then report.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils._roce.contract import HAND_INSTALLED, NCCL_PATCH_MARK, Desired, MeshPlan, PlannedPort
from ...module_utils._roce.layout import ENV_FILE, SHELL_FILE
from .._problems import HostProblem, Refusal, refuse_any
from . import cabling, mesh_plan, ports, projection, surveys
from .cabling import Cabling
from .ports import Facts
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


def plan(hosts: Mapping[str, Surveyed], *, missing: list[str], tuned: Facts, check_mode: bool) -> Plan:
    """`hosts` are in rank order, and `missing` ones are outside the run."""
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
            refuse_any(_hand_installed(present))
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


def _converge(hosts: Mapping[str, Surveyed], remote_users: Mapping[str, list[str]], tuned: Facts) -> Plan:
    ports.check_size(list(hosts))
    offload = next(iter(hosts.values())).settings.offload
    projected = projection.project(hosts)
    problems = [*_hand_installed(hosts), *projected.problems]
    facts = _as_tuned(projected.facts, tuned) if tuned else projected.facts
    try:
        found = cabling.find(facts, list(hosts), offload=offload)
    except Refusal as refusal:
        raise Refusal(list(dict.fromkeys([*problems, *refusal.problems]))) from None
    refuse_any([*problems, *_unpatched(hosts, found)])
    planned = mesh_plan.of(found, facts, offload=offload)["hosts"]
    desired = {
        name: Desired(
            host.settings.setup, projected.addresses[name], _mesh(planned[name], host), remote_users[name]
        )
        for name, host in hosts.items()
    }
    summary = [*mesh_plan.summary(found, offload=offload), *HOW_TO_USE]
    return Plan(desired, summary, notes=list(map(str, _notes(hosts, found))))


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


def _hand_installed(hosts: Mapping[str, Surveyed]) -> Iterator[HostProblem]:
    for name, host in hosts.items():
        if host.seen.hand_installed:
            yield HostProblem(
                name,
                f"The hand-installed service {HAND_INSTALLED} manages these ports.",
                "To take over, stop RDMA jobs, and run: "
                f"sudo systemctl disable --now {HAND_INSTALLED}.service; "
                f"sudo systemctl stop '{HAND_INSTALLED}-marker@*'. Then run site.yml.",
            )


def _unpatched(hosts: Mapping[str, Surveyed], found: Cabling) -> Iterator[HostProblem]:
    for name, host in hosts.items():
        if found.has_relays and host.seen.nccl_patched is False:
            yield HostProblem(
                name,
                f"{host.settings.setup.nccl_library} lacks {NCCL_PATCH_MARK}: "
                "stock NCCL does not start on a ring of four.",
                "Name a build with sparkring's patch in roce_mesh_nccl_library.",
            )


def _mesh(planned: Mapping[str, Any], host: Surveyed) -> MeshPlan:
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
    )


def _notes(hosts: Mapping[str, Surveyed], found: Cabling) -> Iterator[HostProblem]:
    for name, host in hosts.items():
        cabled = {port.netdev for port in found.ports[name]}
        if lost := [netdev for netdev in host.seen.plan.ports if netdev not in cabled]:
            cause = f"{', '.join(lost)} had a cable, and the fabric now does without it."
            yield HostProblem(name, cause, "If that is not meant, reseat the cable and run site.yml.")
