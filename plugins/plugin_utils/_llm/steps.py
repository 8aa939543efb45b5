"""The role's planning steps, in the order in which it takes them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...module_utils._host.problem import Problem
from ...module_utils._host.stages import Request, Stage
from ...module_utils._llm import contract
from ...module_utils._llm.stored_plan import Model
from ...module_utils._llm.supply.contract import READ_MODELS, Source
from .._fleet.run import FAIL, Run
from .._problems import refusal, refuse_any
from . import builds, fleet, llama_options, member, other_models, report, rollout, source
from .plan import Plan, Planner
from .rollout import Verdict, Work
from .settings import Settings
from .supply import needs
from .supply.steps import end_spreading, plan_archives, plan_spreading  # noqa: F401

# A change may have failed by a llm_start_timeout that is too short for any load.
LEAST_ROLLBACK_SECONDS = 1800


def validate(run: Run[Settings]) -> None:
    run.refuse_outsiders(run.common.group)
    members = run.members(run.common.group)
    fleet.check(members, run.settings)
    staying = {host: run.settings[host].setup for host in run.hosts if host in members.present}
    if not _lacking(run):
        _give_with_key(run, contract.OBSERVE, {host: staying.get(host) for host in run.hosts})
    run.give_each(contract.STATUS, staying, None)
    run.give_each(contract.PROVE, staying, None)


def check_hosts(run: Run[Settings]) -> None:
    if _lacking(run):
        return
    leader, observed = _leader(run), run.replies(contract.OBSERVE)
    refuse_any(other_models.problems(observed, leader, run.members(run.common.group).listed))
    settings, stored = run.settings[leader], observed[leader].plan
    if _members(run) and settings.model:
        known = stored.model if stored and not settings.remeasure else None
        sources: dict[str, Source] = {"": replace(settings.model, known=known)}
        run.give(READ_MODELS, {leader: sources})


def compare(run: Run[Settings]) -> None:
    """A model that is converged, or that lacks a host, ends the role here."""
    if lacking := _lacking(run):
        run.output.show(
            f"A change to the model needs all its hosts, and this run lacks {', '.join(lacking)}."
        )
        run.result["is_done"] = True
        return
    observed = run.replies(contract.OBSERVE)
    if not _members(run):
        run.result["is_done"] = rollout.is_converged({}, observed)
        return
    planner = _planner(run)
    # Before any build or download, this refuses a model that cannot fit.
    planned = planner.plan({})
    run.keep(planner)
    making, copying = builds.assign(planner.members, planner.source)
    run.give(contract.BUILD, making)
    run.give(contract.COPY_BUILD, copying)
    benchmarks = planner.benchmarks()
    if not run.check_mode:
        run.give(contract.MEASURE, benchmarks)
    has_work = (
        run.given or benchmarks or not needs.is_supplied(_needs(planned), observed[_leader(run)].holdings)
    )
    run.result["is_done"] = not has_work and rollout.is_converged(planned.desired, observed)
    if run.result["is_done"]:
        _show(run, planned)


def plan_layers(run: Run[Settings]) -> None:
    if _members(run):
        planned = run.recall(Planner).plan(run.replies(contract.MEASURE))
        run.keep(planned)
        _show(run, planned)
        leader, wanted = _leader(run), _needs(planned)
        seen = run.replies(contract.OBSERVE)[leader]
        peers = {leader: needs.Peer(seen.holdings, seen.machine, {}, None, 0)}
        needs.assign(run, {leader: wanted}, {shard.path: leader for shard in wanted.files}, peers)
    else:
        needs.assign(run, {}, {}, {})


def compare_hosts(run: Run[Settings]) -> None:
    if _members(run):
        _give_with_key(run, contract.PREVIEW, run.recall(Plan).desired)


def review(run: Run[Settings]) -> None:
    leader = _leader(run)
    with_node = [host for host, seen in run.replies(contract.OBSERVE).items() if seen.node]
    work = rollout.review(leader, run.replies(contract.PREVIEW), with_node)
    run.keep(work)
    if work.stops_leader:
        if (timeout := _idle_timeout(run)) is not None:
            run.give(contract.AWAIT_IDLE, {leader: timeout})
        run.give(contract.STOP_LEADER, {leader: timeout})
    run.give_each(contract.SAVE, work.saving, work.is_serving)
    run.give_each(contract.STOP, work.stopping, None)
    _give_with_key(run, contract.START, {host: run.recall(Plan).desired[host] for host in work.starting})


def check_start(run: Run[Settings]) -> None:
    if _members(run) and not run.check_mode and not run.errors(contract.START):
        run.give(contract.AWAIT_READY, {_leader(run): run.settings[_leader(run)].start_timeout})


def judge(run: Run[Settings]) -> None:
    leader, work = _leader(run), run.recall(Work)
    faults = [*run.errors(contract.START).values(), *run.errors(contract.AWAIT_READY).values()]
    earlier = run.replies(contract.SAVE)
    verdict = rollout.judge(leader, faults, earlier, run.replies(contract.OBSERVE))
    run.keep(verdict)
    if verdict.goes_back:
        members = {one.name: one for one in run.recall(Planner).members}
        run.give(contract.STOP_LEADER, {leader: _idle_timeout(run)})
        for host, node in earlier.items():
            run.give(
                contract.ROLL_BACK, {host: members[host].claim(node) if node and host in members else None}
            )
        run.give(
            contract.AWAIT_READY, {leader: max(run.settings[leader].start_timeout, LEAST_ROLLBACK_SECONDS)}
        )
    elif verdict.causes:
        run.give_each(FAIL, run.hosts[:1], verdict.causes)
    else:
        run.give(
            contract.CONFIRM, {host: run.recall(Plan).desired[host].node.build for host in work.confirming}
        )
        staying = _members(run)
        for host in run.hosts:
            if host not in work.running:
                run.give(contract.RETIRE if host in staying else contract.REMOVE, {host: None})


def report_rollback(run: Run[Settings]) -> None:
    outcome = "still does not answer" if run.errors(contract.AWAIT_READY) else "serves as before"
    message = f"The change to the model is rolled back, and {_leader(run)} {outcome}."
    run.give_each(FAIL, run.hosts[:1], f"{message} {run.recall(Verdict).causes}")


def report_status(run: Run[Settings]) -> None:
    leader = next(iter(_members(run)), None)
    run.publish(report.status(run.replies(contract.STATUS), run.errors(contract.STATUS), leader))


def report_proof(run: Run[Settings]) -> None:
    leader = next(iter(_members(run)), None)
    run.publish(report.proof(run.replies(contract.PROVE), run.errors(contract.PROVE), leader))


def _leader(run: Run[Settings]) -> str:
    return run.inventory.groups[run.common.group][0]


def _members(run: Run[Settings]) -> list[str]:
    """The leader first, or none if the model is to go."""
    return run.members(run.common.group).present


def _lacking(run: Run[Settings]) -> list[str]:
    return [host for host in _members(run) or [_leader(run)] if host not in run.hosts]


def _planner(run: Run[Settings]) -> Planner:
    leader, observed = _leader(run), run.replies(contract.OBSERVE)
    members = member.of_hosts(_members(run), run.settings, observed)
    try:
        checksum = source.checksum(run.settings[leader].source)
    except Problem as problem:
        raise refusal(leader, [problem]) from None
    model = run.replies(READ_MODELS)[leader][""]
    assert isinstance(model, Model)
    return Planner(members, model, checksum, run.check_mode)


def _needs(planned: Plan) -> needs.Needs:
    return needs.Needs(list(llama_options.file_names(planned.stored.model).values()))


def _give_with_key(run: Run[Settings], stage: Stage[Request, Any], requests: Mapping[str, Request]) -> None:
    """Only the leader is sent the API key."""
    for host, request in requests.items():
        run.give(stage if host == _leader(run) else replace(stage, secrets=()), {host: request})


def _idle_timeout(run: Run[Settings]) -> int | None:
    settings = run.settings[_leader(run)]
    return None if settings.interrupt_work or run.check_mode else settings.idle_timeout


def _show(run: Run[Settings], planned: Plan) -> None:
    trained = planned.stored.model.trained_context
    if trained and trained < run.settings[_leader(run)].context:
        run.output.warn(f"The model was trained on a context of only {trained}.")
    run.output.show_reports([report.plan(planned.stored, _leader(run))])
