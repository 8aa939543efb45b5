"""The role's planning steps, in the order in which it takes them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...module_utils._host.problem import Problem
from ...module_utils._host.stages import Request, Stage
from ...module_utils._llm import contract
from ...module_utils._llm.contract import Finish, Opening, Rollback, Wait
from ...module_utils._llm.node import Head, Worker
from ...module_utils._llm.supply import contract as supply
from .._fleet import registry
from .._fleet.run import FAIL, Run
from .._problems import refusal, refuse_any
from . import (
    builds,
    entries,
    fleet,
    links,
    member,
    other_models,
    plan,
    preparing,
    proof,
    report,
    rollout,
    routes,
    source,
)
from .engines import LLAMA_CPP
from .entries import Entries, Entry
from .plan import Plan, Planner
from .rollout import Verdict, Work
from .settings import Settings
from .supply import needs
from .supply.steps import end_spreading, plan_archives, plan_spreading  # noqa: F401

# A change may have failed by a llm_start_timeout that is too short for any load.
LEAST_ROLLBACK_SECONDS = 1800


def validate(run: Run[Settings]) -> None:
    run.refuse_outsiders(run.common.group)
    members, leader = run.members(run.common.group), _leader(run)
    fleet.check(members)
    wanted = Entries({})
    if leader in run.hosts and members.present:
        folder = run.inventory.variable(leader, "inventory_dir")
        wanted = entries.read(leader, run.settings[leader], members, folder)
    run.keep(wanted)
    llama = {host for entry in wanted.by_slug.values() if entry.engine == LLAMA_CPP for host in entry.hosts}
    staying = {
        host: replace(run.settings[host].setup, runs_llama=host in llama)
        for host in run.hosts
        if host in members.present
    }
    if leader in run.hosts:
        _give_with_key(run, contract.OBSERVE, {host: staying.get(host) for host in run.hosts})
    run.give_each(contract.STATUS, run.hosts, None)
    run.give_each(contract.PROVE, run.hosts, None)


def check_hosts(run: Run[Settings]) -> None:
    leader = _leader(run)
    if leader not in run.hosts:
        return
    observed, settings = run.replies(contract.OBSERVE), run.settings[leader]
    refuse_any(other_models.problems(observed, leader, run.members(run.common.group).listed))
    records, requests = plan.records(observed), dict[str, Any]()
    for slug, entry in _entries(run).items():
        requests.setdefault(entry.hosts[0], {})[slug] = entries.source_to_read(
            entry, records.get(slug), settings
        )
    run.give(supply.READ_MODELS, requests)


def compare(run: Run[Settings]) -> None:
    """Models that are converged end the role here."""
    _say_what_is_lacking(run)
    observed, is_removal = run.replies(contract.OBSERVE), not run.members(run.common.group).present
    if _leader(run) not in run.hosts or not (is_removal or _entries(run)):
        run.result["is_done"] = True
        return
    if is_removal:
        run.keep(Plan({}, {}))
        run.result["is_done"] = rollout.is_converged({}, observed, ())
        return
    planner = _planner(run)
    # Before any build or download, this refuses a model that cannot fit.
    planned = planner.plan({}, {})
    run.keep(planner)
    making, copying = builds.assign(
        preparing.llama_hosts(planner), planner.source, planner.leader.settings.source
    )
    run.give(contract.BUILD, making)
    run.give(contract.COPY_BUILD, copying)
    run.give(supply.PULL_IMAGES, preparing.pulls(planner))
    benchmarks = preparing.benchmarks(planner)
    if not run.check_mode:
        run.give(contract.MEASURE, benchmarks)
    run.result["is_done"] = not (run.given or benchmarks) and _is_converged(run, planner, planned)
    if run.result["is_done"]:
        _show(run, planner, planned)
    else:
        run.give(contract.PREPARE, preparing.preparations(planner, planned))


def plan_models(run: Run[Settings]) -> None:
    if _entries(run):
        planner = run.recall(Planner)
        pulled = preparing.pulled(planner, run.replies(supply.PULL_IMAGES))
        planned = planner.plan(run.replies(contract.MEASURE), pulled)
        run.keep(planned)
        _show(run, planner, planned)
        needs.assign(
            run, preparing.needs(planned), preparing.origins(planner, planned), preparing.peers(planner)
        )
    else:
        needs.assign(run, {}, {}, {})


def compare_hosts(run: Run[Settings]) -> None:
    run.give(contract.PREVIEW, run.recall(Plan).desired)


def review(run: Run[Settings]) -> None:
    desired, previews = run.recall(Plan).desired, run.replies(contract.PREVIEW)
    work = rollout.review(desired, previews, run.replies(contract.OBSERVE), _untouched(run))
    run.keep(work)
    heads = {
        host: Wait(slugs, _idle_timeout(run))
        for host, slugs in rollout.by_host(work.before, work.stopping, kind=Head).items()
    }
    if _idle_timeout(run) is not None:
        run.give(contract.AWAIT_IDLE, heads)
    saving = rollout.by_host(work.before_or_after, work.switching)
    run.give(
        contract.SAVE,
        {host: {slug: slug in work.serving for slug in slugs} for host, slugs in saving.items()},
    )
    run.give(contract.STOP_HEADS, heads)
    run.give(contract.STOP, rollout.by_host(work.before, work.stopping, kind=Worker))
    restarting = rollout.by_host(work.after, work.stopping)
    run.give(
        contract.START,
        {host: own for host, own in desired.items() if previews[host].pending or host in restarting},
    )


def check_start(run: Run[Settings]) -> None:
    if not run.check_mode:
        work, seconds = run.recall(Work), run.settings[_leader(run)].start_timeout
        heads = rollout.by_host(work.after, work.awaited - _faults(run, contract.START).keys(), kind=Head)
        run.give(contract.AWAIT_READY, {host: Wait(slugs, seconds) for host, slugs in heads.items()})


def judge(run: Run[Settings]) -> None:
    work, observed = run.recall(Work), run.replies(contract.OBSERVE)
    faults = {**_faults(run, contract.AWAIT_READY), **_faults(run, contract.START)}
    earlier = rollout.by_model(run.replies(contract.SAVE))
    back = rollout.going_back(work, faults, earlier, observed)
    models = {slug: nodes for slug, nodes in work.after.items() if slug not in back}
    models.update({slug: earlier[slug] for slug in back & earlier.keys()})
    run.keep(Verdict(faults, back, models))
    for host, slugs in rollout.by_host(work.after, back, kind=Head).items():
        run.give(contract.STOP_HEADS, {host: Wait(slugs, _idle_timeout(run))})
    for host, saved in run.replies(contract.SAVE).items():
        if slugs := sorted(back & saved.keys()):
            staying = {slug: node for slug, node in observed[host].nodes.items() if slug in _untouched(run)}
            room = run.recall(Plan).room(host, {**staying, **rollout.on_host(models, host)})
            run.give(contract.ROLL_BACK, {host: Rollback(slugs, room)})
    seconds = max(run.settings[_leader(run)].start_timeout, LEAST_ROLLBACK_SECONDS)
    for host, slugs in rollout.by_host(earlier, back, kind=Head).items():
        run.give(contract.AWAIT_READY, {host: Wait(slugs, seconds)})


def conclude(run: Run[Settings]) -> None:
    work, verdict, planned = run.recall(Work), run.recall(Verdict), run.recall(Plan)
    software = {}
    if _entries(run):
        planner = run.recall(Planner)
        software = preparing.software(planner, planned)
        if gateway := routes.gateway(planner.leader, verdict.models, planner.untouched):
            if verdict.back and (stored := planner.leader.seen.gateway):
                gateway = replace(gateway, port=stored.port)
            run.give(contract.OPEN, {planner.leader.name: Opening(gateway, keeps_key=bool(verdict.back))})
    for host in run.hosts:
        own, had = rollout.on_host(verdict.models, host), rollout.on_host(work.before_or_after, host)
        # A model that has failed and cannot go back keeps all that it had.
        settled = had.keys() - (verdict.faults.keys() - verdict.back)
        if host in planned.desired:
            finish = Finish(
                confirming=sorted(settled & own.keys() & work.switching),
                retiring=sorted(settled - own.keys()),
                software=None if verdict.faults else software[host],
                prunes=run.settings[host].prune and not verdict.faults,
            )
            run.give(contract.FINISH, {host: finish})
        elif not own and not run.replies(contract.OBSERVE)[host].parts.keys() & _untouched(run):
            run.give(contract.REMOVE, {host: None})
    if verdict.faults:
        still_failing = _faults(run, contract.AWAIT_READY) if verdict.back else {}
        earlier = {slug: rollout.head_of(verdict.models.get(slug, {})) for slug in sorted(verdict.back)}
        run.give_each(FAIL, run.hosts[:1], report.failure(verdict.faults, earlier, still_failing))


def report_status(run: Run[Settings]) -> None:
    run.publish(report.status(_survey(run, contract.STATUS)))


def report_proof(run: Run[Settings]) -> None:
    run.publish(proof.report(_survey(run, contract.PROVE)))


def _leader(run: Run[Settings]) -> str:
    return run.inventory.groups[run.common.group][0]


def _entries(run: Run[Settings]) -> dict[str, Entry]:
    """Those whose hosts are all in this run."""
    return {
        slug: entry
        for slug, entry in run.recall(Entries).by_slug.items()
        if set(entry.hosts) <= set(run.hosts)
    }


def _untouched(run: Run[Settings]) -> set[str]:
    return run.recall(Entries).by_slug.keys() - _entries(run).keys()


def _say_what_is_lacking(run: Run[Settings]) -> None:
    wanted = {
        entry.name if slug else None: entry.hosts for slug, entry in run.recall(Entries).by_slug.items()
    }
    for name, hosts in (wanted if _leader(run) in run.hosts and wanted else {None: [_leader(run)]}).items():
        if lacking := ", ".join(host for host in hosts if host not in run.hosts):
            run.output.show(
                f"A change to {name or 'the model'} needs all its hosts, and this run lacks {lacking}."
            )


def _planner(run: Run[Settings]) -> Planner:
    leader, observed, wanted = _leader(run), run.replies(contract.OBSERVE), _entries(run)
    present = [host for host in run.members(run.common.group).present if host in run.hosts]
    members = member.of_hosts(present, run.settings, observed)
    if run.check_mode:
        groups = registry.groups_of(["roce_mesh"])
        cabled = [host for group in groups for host in run.inventory.groups.get(group, [])]
        members = links.with_pending_fabric(members, cabled)
    try:
        checksum = source.checksum(run.settings[leader].source)
    except Problem as problem:
        raise refusal(leader, [problem]) from None
    models = {
        slug: model for read in run.replies(supply.READ_MODELS).values() for slug, model in read.items()
    }
    return Planner(members, wanted, models, _untouched(run), plan.records(observed), checksum, run.check_mode)


def _is_converged(run: Run[Settings], planner: Planner, planned: Plan) -> bool:
    members = planner.members
    return (
        rollout.is_converged(planned.desired, run.replies(contract.OBSERVE), planner.untouched)
        and routes.gateway(planner.leader, planned.nodes, planner.untouched) == planner.leader.seen.gateway
        and preparing.has_software(planner, planned)
        and all(
            needs.is_supplied(own, members[host].resources.holdings)
            for host, own in preparing.needs(planned).items()
        )
        and not any(one.settings.prune for one in members.values())
    )


def _faults(run: Run[Settings], stage: Stage[Any, dict[str, str]]) -> dict[str, str]:
    """By slug. A host's own failure is that of every model that was to start there."""
    work = run.recall(Work)
    faults = {
        slug: f"{host}: {fault}" for host, own in run.replies(stage).items() for slug, fault in own.items()
    }
    for host, error in run.errors(stage).items():
        slugs = rollout.by_host(work.after, work.awaited).get(host) or [f"/{host}"]
        faults.update(dict.fromkeys(slugs, f"{host}: {error}"))
    return faults


def _give_with_key(run: Run[Settings], stage: Stage[Request, Any], requests: Mapping[str, Request]) -> None:
    """Only the leader is sent the API key."""
    for host, request in requests.items():
        run.give(stage if host == _leader(run) else replace(stage, secrets=()), {host: request})


def _idle_timeout(run: Run[Settings]) -> int | None:
    settings = run.settings[_leader(run)]
    return None if settings.interrupt_work or run.check_mode else settings.idle_timeout


def _show(run: Run[Settings], planner: Planner, planned: Plan) -> None:
    for slug, model in planned.models.items():
        for warning in model.warnings:
            run.output.warn(planner.entries[slug].own(Problem(warning, "")).cause)
    gateway = routes.gateway(planner.leader, planned.nodes, planner.untouched)
    assert gateway
    parts = {slug: next(iter(model.parts.values())) for slug, model in planned.models.items()}
    leaving = (
        {slug for one in planner.members.values() for slug in one.seen.parts}
        - parts.keys()
        - planner.untouched
    )
    run.output.show_reports([report.plan(parts, gateway.url, planner.leader.name, sorted(leaving))])


def _survey(run: Run[Settings], stage: Stage[None, contract.Status]) -> report.Survey:
    members = run.members(run.common.group)
    wanted = {slug: entry.name or "the model" for slug, entry in run.recall(Entries).by_slug.items()}
    errors = {host: error for host, error in run.errors(stage).items() if host not in members.absent}
    return report.Survey(run.replies(stage), errors, _leader(run), members.absent, wanted)
