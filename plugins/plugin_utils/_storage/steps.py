"""The role's planning steps, in the order in which it takes them."""

from __future__ import annotations

import secrets
from dataclasses import replace
from typing import Any

from ...module_utils._host.stages import Stage
from ...module_utils._storage import contract, layout
from ...module_utils._storage.contract import Desired, Idle, Published, Setup, Trial
from ...module_utils._storage.node import Export
from .._fleet.inventory import Members
from .._fleet.run import FAIL, Run
from .._problems import HostProblem, refuse_any
from .._reports.report import no_answer
from . import fleet, report
from .plan import Plan, plan
from .proof import Proof
from .routes import Host
from .settings import Settings


def validate(run: Run[Settings]) -> None:
    fleet.check(run.inventory.groups.get(run.common.group, []), _members(run), run.settings)
    present = _present(run)
    run.give(contract.OBSERVE, {host: _setup(run, host) if host in present else None for host in run.hosts})
    run.give_each(contract.STATUS, present, None)


def compare(run: Run[Settings]) -> None:
    """A converged share ends the role here."""
    hosts = {host: Host(run.settings[host], seen) for host, seen in run.replies(contract.OBSERVE).items()}
    planned = plan(hosts, server=_server(run), absent=_members(run).absent, check_mode=run.check_mode)
    run.keep(planned)
    run.result["is_converged"] = planned.is_converged
    if run.common.interrupt_work or run.check_mode:
        return
    unmounting = set(planned.unmounting)
    affects_ray = any(hosts[host].seen.has_ray for host in unmounting)
    for name, host in hosts.items():
        idle = Idle(run.common.idle_timeout, name in unmounting, affects_ray and host.seen.has_ray)
        if idle.here or idle.in_cluster:
            run.give(contract.AWAIT_IDLE, {name: idle})


def plan_unmounting(run: Run[Settings]) -> None:
    _refuse_after(run, contract.AWAIT_IDLE)
    run.give_each(contract.UNMOUNT, run.recall(Plan).unmounting, run.common.interrupt_work)


def plan_changes(run: Run[Settings]) -> None:
    """The server gives up a client's address only once that client has unmounted."""
    _refuse_after(run, contract.UNMOUNT)
    planned = run.recall(Plan)
    run.give_each(contract.REMOVE, planned.leaving, None)
    if planned.export and planned.serves:
        run.give(contract.SERVE, {planned.server: planned.export})
    run.give(
        contract.MOUNT, {host: Desired(_setup(run, host), planned.nodes[host]) for host in planned.mounting}
    )


def plan_first_proof(run: Run[Settings]) -> None:
    planned = run.recall(Plan)
    is_possible = planned.server in run.hosts and not run.check_mode
    _begin_proof(run, [host for host in planned.proving if is_possible and host in run.hosts], planned.export)


def plan_proof(run: Run[Settings]) -> None:
    observed = run.replies(contract.OBSERVE)
    server = observed.get(_server(run))
    hosts = [host for host in _present(run) if host in observed and observed[host].is_published]
    _begin_proof(run, hosts, server.export if server else None)


def plan_crossing(run: Run[Settings]) -> None:
    proof, written = run.recall(Proof), run.replies(contract.WRITE)
    for host, folders in proof.to_change(written).items():
        run.give(contract.CHANGE, {host: replace(proof.trials[host], folders=folders)})
    for host, one in written.items():
        if one.folders:
            run.give(contract.CLEAN, {host: replace(proof.trials[host], folders=list(one.folders.values()))})


def finish(run: Run[Settings]) -> None:
    planned, written = run.recall(Plan), run.replies(contract.WRITE)
    problems = {problem.host: problem for problem in _proof_problems(run)}
    new = [host for host in planned.proving if not planned.hosts[host].seen.is_published]
    for host in [*planned.waiting, *new]:
        if host in written and host not in problems:
            run.give(contract.PUBLISH, {host: Published(planned.nodes[host].path, written[host].mount_point)})
        elif run.check_mode and host in new:
            run.give(contract.PUBLISH, {host: Published(planned.nodes[host].path, layout.MOUNT_POINT)})
        else:
            cause = f"It cannot get the shared folder without {planned.server}, which is not in this run."
            remedy = "Run site.yml with that host awake, mended and within any --limit."
            problems.setdefault(host, HostProblem(host, cause, remedy))
    run.give(FAIL, {host: str(problem) for host, problem in problems.items()})
    if written and not problems:
        path = run.common.setup.path
        kept = f" The files are in {planned.export.files} on {planned.server}." if planned.export else ""
        run.output.show(f"\nShared storage: {path}, as MESHFLEET_SHARED.{kept}\n")


def report_status(run: Run[Settings]) -> None:
    answers, errors = run.replies(contract.STATUS), run.errors(contract.STATUS)
    run.publish(report.status(answers, errors, members=_members(run).present))


def report_proof(run: Run[Settings]) -> None:
    observed, hosts = run.replies(contract.OBSERVE), _present(run)
    problems = _proof_problems(run)
    for stage in (contract.OBSERVE, contract.WRITE, contract.CHANGE):
        problems += [no_answer(host, error) for host, error in run.errors(stage).items() if host in hosts]
    for host in (name for name in hosts if name in observed):
        problems += [HostProblem.of(host, problem) for problem in observed[host].problems]
        if not observed[host].is_published:
            problems.append(report.not_set_up(host))
        elif observed[host].pending:
            cause = "Its mount, its list of accounts or its export is not as it was set up."
            problems.append(HostProblem(host, cause, "Run site.yml."))
    run.publish(report.proof(hosts, run.replies(contract.WRITE), problems))


def _server(run: Run[Settings]) -> str:
    return run.inventory.groups[run.common.group][0]


def _members(run: Run[Settings]) -> Members:
    members = run.members(run.common.group, *run.common.client_groups)
    # As the default of storage_state says, for the hosts whose settings were not read.
    unread = set(members.listed) - set(run.settings) - set(run.inventory.groups.get(run.common.group, []))
    left_ray = {host for host in unread if run.inventory.variable(host, "ray_state") == "absent"}
    kept = {host for host in left_ray if run.inventory.variable(host, "storage_state") == "present"}
    return replace(members, absent=members.absent | (left_ray - kept))


def _present(run: Run[Settings]) -> list[str]:
    return [host for host in run.hosts if run.settings[host].state == "present"]


def _setup(run: Run[Settings], host: str) -> Setup:
    return replace(run.settings[host].setup, is_server=host == _server(run))


def _refuse_after(run: Run[Settings], stage: Stage[Any, Any]) -> None:
    cause, remedy = "The share stays, since it may be in use here.", "See this host's error above."
    refuse_any(HostProblem(host, cause, remedy) for host in run.errors(stage))


def _begin_proof(run: Run[Settings], hosts: list[str], export: Export | None) -> None:
    token, server = secrets.token_hex(6), run.replies(contract.OBSERVE).get(_server(run))
    trials = {host: Trial(_setup(run, host), f".meshfleet-proof-{token}-{n}") for n, host in enumerate(hosts)}
    firewall = server.machine.firewall if server and server.machine else None
    run.keep(Proof(_server(run), trials, firewall, export.clients if export else {}))
    run.give(contract.WRITE, trials)


def _proof_problems(run: Run[Settings]) -> list[HostProblem]:
    return run.recall(Proof).problems(run.replies(contract.WRITE), run.replies(contract.CHANGE))
