"""The role's planning steps, in the order in which it takes them.

A stage that runs once, on the head, is given to every host: Ansible picks one that is still in the play.
"""

from __future__ import annotations

from dataclasses import replace

from ...module_utils._host.network import Probe
from ...module_utils._ray import contract
from ...module_utils._ray.contract import Awaited, Cluster, Idle, Proof
from ...module_utils._ray.node import Node
from .._fleet.inventory import Members
from .._fleet.run import FAIL, Run
from . import fleet, report, rollout
from .nodes import Host
from .plan import Plan, plan
from .rollout import Verdict, Work
from .settings import Settings


def validate(run: Run[Settings]) -> None:
    heads = list(run.inventory.groups.get(run.common.head_group, []))
    fleet.check(heads, run.settings)
    head, first = heads[0], run.hosts[:1]
    _observe(run)
    asked = [host for host in run.hosts if run.settings[host].state == "present" or host == head]
    run.give_each(contract.STATUS, asked, None)
    if head not in run.hosts:
        run.give_each(contract.HEAD_STATUS, first, None)
    if _members(run).present:
        run.give_each(contract.PROVE, first, run.common.verify_timeout)
    run.result.update(head=head, become=not run.settings.get(head, run.common).embedded)


def compare(run: Run[Settings]) -> None:
    """A converged cluster ends the role here."""
    cluster = None
    if _head(run) not in run.inventory.play_hosts:
        run.give_each(contract.OBSERVE_HEAD, run.hosts[:1], None)
    elif cluster := rollout.converged_cluster(planned := _plan(run)):
        _show_notes(run, planned)
        _show(run, cluster)
    run.result["is_converged"] = cluster is not None


def plan_cluster(run: Run[Settings]) -> None:
    planned = _plan(run)
    _show_notes(run, planned)
    run.keep(planned)
    run.give(contract.PREVIEW, planned.desired)


def review(run: Run[Settings]) -> None:
    planned = run.recall(Plan)
    work = rollout.review(planned, run.replies(contract.PREVIEW))
    if planned.head_stays and not run.check_mode:
        run.give_each(contract.DRAIN, [host for host in planned.stopping if host in planned.hosts], None)
    _await_idle(run, planned.stopping, drains=planned.head_stays)
    run.give_each(contract.REMOVE, planned.leaving, None)
    installing = [host for host, preview in work.previews.items() if contract.INSTALL.name in preview.pending]
    run.give(contract.INSTALL, {host: planned.desired[host] for host in installing})
    if work.settled:
        _show(run, work.settled)
    run.result["starts_nodes"] = bool(planned.desired) and not work.settled


def plan_start(run: Run[Settings]) -> None:
    """It reviews again, since an install may have failed and left a member behind."""
    planned = run.recall(Plan)
    work = rollout.review(planned, run.replies(contract.PREVIEW))
    run.keep(work)
    _await_idle(run, work.restarting)
    if planned.head in work.restarting:
        run.give_each(contract.STOP, [host for host in work.restarting if host != planned.head], None)
    for host, preview in work.previews.items():
        restarts = host in work.restarting
        if restarts or contract.START.name in preview.pending:
            stage = contract.START_HEAD if host == planned.head else contract.START
            run.give(stage, {host: replace(planned.desired[host], restart=restarts)})
    if contract.START in run.given:
        run.give_each(contract.READ_TOKEN, run.hosts, None)
    if not run.check_mode:
        _await_members(run, {host: planned.desired[host].node for host in work.previews})


def judge(run: Run[Settings]) -> None:
    if run.check_mode:
        return
    planned, work = run.recall(Plan), run.recall(Work)
    faults = _cluster(run).missing | run.errors(contract.START_HEAD) | run.errors(contract.START)
    verdict = rollout.judge(planned, work, faults)
    run.keep(verdict)
    going_back = [host for host in verdict.going_back if host in run.hosts]
    if not going_back:
        finish(run)
        return
    _await_idle(run, going_back, silence_is_idle=True)
    run.give_each(contract.STOP, going_back, None)
    run.give(contract.ROLL_BACK, {host: planned.desired[host].setup for host in going_back})
    _await_members(run, {host: _node_after_rollback(planned, work, host) for host in going_back})


def finish(run: Run[Settings]) -> None:
    planned, work, verdict, cluster = run.recall(Plan), run.recall(Work), run.recall(Verdict), _cluster(run)
    for host, preview in work.previews.items():
        log = planned.hosts[host].seen.log_hint
        if host in verdict.going_back:
            run.give(FAIL, {host: report.rolled_back(host, verdict.faults, cluster, log)})
        elif host in verdict.faults:
            run.give(
                FAIL, {host: f"{host} is not in the cluster: {verdict.faults[host]}. Read its log: {log}"}
            )
        elif preview.switches or contract.CONFIRM.name in preview.pending:
            run.give(contract.CONFIRM, {host: planned.desired[host]})
    if not verdict.going_back:
        _show(run, cluster)


def plan_resize(run: Run[Settings]) -> None:
    """After the other subjects, the role is applied again if one has changed a host's budget."""
    has_lost_head = _head(run) in run.inventory.play_hosts and _head(run) not in run.hosts
    if run.others_have_claimed() and not has_lost_head:
        _observe(run)


def report_status(run: Run[Settings]) -> None:
    head, workers = _head(run), run.replies(contract.STATUS)
    answers = [workers.pop(head, None), *run.replies(contract.HEAD_STATUS).values()]
    errors = [run.errors(contract.STATUS).get(head), *run.errors(contract.HEAD_STATUS).values()]
    answer = next(filter(None, [*answers, *errors]), "it failed earlier")
    run.publish(report.status(answer, workers, head=head, members=_members(run).present))


def report_proof(run: Run[Settings]) -> None:
    answers: list[Proof | str] = [*run.replies(contract.PROVE).values(), *run.errors(contract.PROVE).values()]
    # A cluster that is marked absent is not asked.
    answer = answers[0] if answers else Proof([], {}, None, "")
    run.publish(report.proof(answer, head=_head(run), members=_members(run).present))


def _head(run: Run[Settings]) -> str:
    return run.inventory.groups[run.common.head_group][0]


def _members(run: Run[Settings]) -> Members:
    return run.members(run.common.head_group, run.common.worker_group)


def _observe(run: Run[Settings]) -> None:
    for host in run.hosts:
        own = run.settings[host]
        run.give(contract.OBSERVE, {host: own.setup if own.state == "present" else None})


def _plan(run: Run[Settings]) -> Plan:
    head, observed = _head(run), run.replies(contract.OBSERVE)
    return plan(
        {host: Host(run.settings[host], seen) for host, seen in observed.items()},
        head=head,
        head_seen=observed.get(head) or next(iter(run.replies(contract.OBSERVE_HEAD).values()), None),
        absent=_members(run).absent,
        check_mode=run.check_mode,
    )


def _await_idle(
    run: Run[Settings], stopping: list[str], *, drains: bool = False, silence_is_idle: bool = False
) -> None:
    if stopping and not run.common.interrupt_work and not run.check_mode:
        names = list(map(run.recall(Plan).known_as, stopping))
        run.give_each(
            contract.AWAIT_IDLE, run.hosts, Idle(names, run.common.idle_timeout, drains, silence_is_idle)
        )


def _await_members(run: Run[Settings], nodes: dict[str, Node]) -> None:
    members = [Probe(host, node.address, node.ports["node_manager"]) for host, node in nodes.items()]
    run.give_each(contract.AWAIT_MEMBERS, run.hosts, Awaited(members, run.common.start_timeout))


def _node_after_rollback(planned: Plan, work: Work, host: str) -> Node:
    seen = planned.hosts[host].seen
    before = seen.previous_node or seen.node
    return before if before and work.previews[host].switches else planned.desired[host].node


def _cluster(run: Run[Settings]) -> Cluster:
    return next(iter(run.replies(contract.AWAIT_MEMBERS).values()))


def _show_notes(run: Run[Settings], planned: Plan) -> None:
    for note in planned.notes:
        run.output.warn(str(note))


def _show(run: Run[Settings], cluster: Cluster) -> None:
    # A node has no load report for its first seconds, and it started with nothing to do.
    cluster = replace(cluster, nodes=[replace(node, free=node.free or node.total) for node in cluster.nodes])
    run.output.show_reports([report.status(cluster, {}, head=_head(run), members=_members(run).present)])
