"""The role's planning steps, in the order in which it takes them."""

from __future__ import annotations

from typing import Any

from ...module_utils._host.problem import Problem
from ...module_utils._host.stages import Reply, Stage
from ...module_utils._roce import contract
from ...module_utils._roce.contract import Measured, Observed, Probing, Reduced, Survey
from .._fleet.run import Run
from .._problems import HostProblem, refuse_any
from .._reports.report import no_answer
from . import collective, files, mesh_plan, mtu, ports, proof, report, settings, surveys
from .plan import Plan, for_the_role, plan
from .settings import Settings
from .surveys import Surveyed

PREVIEW_FAILED = Problem("It failed before it was compared with its plan.", "Mend that, and run this again.")


def validate(run: Run[Settings]) -> None:
    run.refuse_outsiders(run.common.group)
    settings.check_agreement(run.settings)
    for host in run.hosts:
        setup, stays = run.settings[host].setup, run.settings[host].state == "present"
        run.give(contract.PROBE, {host: Probing(setup.ports, enable=stays)})
        run.give(contract.PROBE_UNLOCKED, {host: Probing(setup.ports, enable=False, sizes=True)})
        run.give(contract.DIAGNOSE, {host: setup})
        if stays:
            run.give(contract.GATHER, {host: setup})


def plan_survey(run: Run[Settings]) -> None:
    """A port that was just turned on brings up a link on another host too, so all wait."""
    any_turned_on = any(run.replies(contract.PROBE).values())
    for host in run.hosts:
        own = run.settings[host]
        run.give(contract.OBSERVE, {host: Survey(own.setup, own.link_timeout if any_turned_on else 0)})


def compare(run: Run[Settings]) -> None:
    """A converged fabric ends the role here."""
    hosts, missing = _surveys(run)
    planned = plan(hosts, missing=missing, tuned={}, check_mode=run.check_mode)
    for note in planned.notes:
        run.output.warn(note)
    if planned.summary and not planned.problems:
        run.output.show("\n".join(planned.summary))
    run.keep(planned)
    differing = {host: desired for host, desired in planned.desired.items() if not hosts[host].holds(desired)}
    run.give(contract.PREVIEW, differing)
    run.result.update(is_converged=not (differing or planned.problems), changed=planned.is_incomplete)


def review(run: Run[Settings]) -> None:
    """No host changes unless every host can follow its plan."""
    planned, previews = run.recall(Plan), run.replies(contract.PREVIEW)
    desired = planned.desired
    refuse_any(
        [
            *planned.problems,
            *(HostProblem.of(host, PREVIEW_FAILED) for host in desired if host not in run.hosts),
            *(HostProblem.of(host, one) for host, preview in previews.items() for one in preview.problems),
        ]
    )
    work = {host: previews[host].pending for host in desired if host in previews and previews[host].pending}
    run.result["changes_hosts"] = bool(work) and not run.check_mode
    if run.check_mode:
        run.give(contract.DRY_RUN, {host: desired[host] for host in work})
        return
    for host, pending in work.items():
        for stage in (contract.REMOVE, contract.INSTALL, contract.ADDRESS, contract.TUNE):
            if stage.name in pending:
                run.give(stage, {host: desired[host]})
        if contract.ADDRESS.name in pending:
            # Being reached again is what tells a host to keep its new addresses.
            run.give(contract.TUNE, {host: desired[host]})
    staying = {host: own for host, own in desired.items() if own.mesh.ports}
    run.give(contract.SETTLE, staying)
    for host, own in staying.items():
        # A switch's MTU shows only once the ports have theirs.
        if own.mesh.shape != "ring":
            run.give(contract.PROBE_UNLOCKED, {host: Probing(own.setup.ports, enable=False, sizes=True)})
            run.give(contract.LISTEN, {host: own.setup})


def plan_relays(run: Run[Settings]) -> None:
    """It plans again, on the ports as the hosts now report them."""
    if tuned := run.replies(contract.SETTLE):
        hosts, missing = _surveys(run)
        planned = plan(hosts, missing=missing, tuned=tuned, check_mode=False)
        refuse_any([*planned.problems, *mtu.narrowed(planned.links, run.replies(contract.LISTEN)).values()])
        run.give(contract.RELAY, {host: own for host, own in planned.desired.items() if own.mesh.ports})


def write_plan(run: Run[Settings]) -> None:
    ranks, gathered = run.members(run.common.group).present, run.replies(contract.GATHER)
    remedy = "Run this with all of the group awake and within any --limit."
    refuse_any(
        HostProblem(host, "Its ports were not read.", remedy) for host in ranks if host not in gathered
    )
    ports.check_size(ranks)
    found, planned = for_the_role(
        {host: surveys.with_management(gathered[host].facts, run.settings[host]) for host in ranks},
        {host: run.settings[host] for host in ranks},
        {host: gathered[host].nccl_patched for host in ranks},
    )
    lines = mesh_plan.summary(found, ranks, offload=run.settings[ranks[0]].offload)
    lines += [" - ".join(map(str, link)) for link in found.links]
    if not run.check_mode:
        for name, text in files.of(planned).items():
            run.output.save(name, text).chmod(0o755 if text.startswith("#!") else 0o644)
        lines.append(f"Saved under {run.output.folder}")
    run.output.show("\n" + "\n".join(lines) + "\n")


def report_status(run: Run[Settings]) -> None:
    run.publish(report.status(*_diagnoses(run)))


def plan_servers(run: Run[Settings]) -> None:
    if not run.check_mode:
        run.give(contract.SERVE, proof.schedule(_diagnoses(run)[0]).servers)


def plan_clients(run: Run[Settings]) -> None:
    if not run.check_mode:
        schedule, counted = proof.schedule(_diagnoses(run)[0]), _results(run, contract.SERVE)
        run.give(contract.MEASURE, schedule.clients)
        run.give(contract.STOP_SERVING, {host: counted.get(host, {}) for host in schedule.servers})


def plan_torch(run: Run[Settings]) -> None:
    if not run.check_mode and _paths_work(run):
        run.give(contract.FIND_TORCH, collective.torches(_diagnoses(run)[0]))


def plan_all_reduce(run: Run[Settings]) -> None:
    if not run.check_mode:
        unusable = run.replies(contract.FIND_TORCH)
        planned = collective.plan(_diagnoses(run)[0], unusable, links_work=_paths_work(run))
        run.keep(planned)
        run.give(contract.START_RANK, planned.ranks)
        run.give(contract.AWAIT_RANK, planned.ranks)


def report_proof(run: Run[Settings]) -> None:
    """Check mode sends no traffic, so it has only the status."""
    if run.check_mode:
        report_status(run)
        return
    failures = []
    stages: list[Stage[Any, Any]] = [contract.SERVE, contract.MEASURE, contract.STOP_SERVING]
    for stage in stages:
        replies = run.replies(stage).items()
        failures += [HostProblem.of(host, reply) for host, reply in replies if isinstance(reply, Problem)]
        failures += [no_answer(host, error) for host, error in run.errors(stage).items()]
    traffic = proof.Traffic(
        _measured(run), _results(run, contract.SERVE), _results(run, contract.STOP_SERVING)
    )
    unstarted = {
        host: Reduced(error=one.cause) for host, one in run.replies(contract.START_RANK).items() if one
    }
    all_reduce = collective.judge(
        run.recall(collective.AllReduce), run.replies(contract.AWAIT_RANK) | unstarted
    )
    run.publish(report.proof(*_diagnoses(run), traffic, failures, all_reduce))


def _measured(run: Run[Settings]) -> dict[str, Measured]:
    return {path: one for own in _results(run, contract.MEASURE).values() for path, one in own.items()}


def _paths_work(run: Run[Settings]) -> bool:
    (hosts, silent), measured = _diagnoses(run), _measured(run)
    results = [measured.get(trial.name, Measured()) for trial in proof.trials(hosts)]
    return bool(results) and not silent and all(result.gbps is not None for result in results)


def _surveys(run: Run[Settings]) -> tuple[dict[str, Surveyed], list[str]]:
    """Those of the group's hosts, whatever --limit says, and the hosts that gave none."""
    listed = run.members(run.common.group).listed
    hosts = _as_listed(run, contract.OBSERVE, listed)
    return hosts, [host for host in listed if host not in hosts]


def _diagnoses(run: Run[Settings]) -> tuple[dict[str, Surveyed], list[HostProblem]]:
    """Those of the fabric's members, and a problem for each member that gave none."""
    members, errors = run.members(run.common.group).present, run.errors(contract.DIAGNOSE)
    hosts = _as_listed(run, contract.DIAGNOSE, members)
    otherwise = "it failed earlier, or is outside the limit"
    return hosts, [no_answer(host, errors.get(host, otherwise)) for host in members if host not in hosts]


def _as_listed(run: Run[Settings], stage: Stage[Any, Observed], ranks: list[str]) -> dict[str, Surveyed]:
    seen = run.replies(stage)
    return {host: Surveyed(run.settings[host], seen[host]) for host in ranks if host in seen}


def _results(run: Run[Settings], stage: Stage[Any, Reply | Problem]) -> dict[str, Reply]:
    return {host: reply for host, reply in run.replies(stage).items() if not isinstance(reply, Problem)}
