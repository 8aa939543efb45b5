"""The role's planning steps, in the order in which it takes them."""

from __future__ import annotations

from typing import Any

from ...module_utils._host.problem import Problem
from ...module_utils._host.stages import Reply, Stage
from ...module_utils._roce import contract
from ...module_utils._roce.contract import Observed, Probing, Survey
from .._fleet.run import Run
from .._problems import HostProblem, refuse_any
from .._reports.report import no_answer
from . import cabling, files, mesh_plan, proof, report, settings, surveys
from .plan import Plan, plan
from .settings import Settings
from .surveys import Surveyed

PREVIEW_FAILED = Problem("It failed before it was compared with its plan.", "Mend that, and run this again.")


def validate(run: Run[Settings]) -> None:
    run.refuse_outsiders(run.common.group)
    settings.check_agreement(run.settings)
    for host in run.hosts:
        setup, stays = run.settings[host].setup, run.settings[host].state == "present"
        run.give(contract.PROBE, {host: Probing(setup.ports, enable=stays)})
        run.give(contract.PROBE_UNLOCKED, {host: Probing(setup.ports, enable=False)})
        run.give(contract.DIAGNOSE, {host: setup})
        if stays:
            run.give(contract.GATHER, {host: setup.ports})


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
    if planned.summary:
        run.output.show("\n".join(planned.summary))
    run.keep(planned)
    differing = {host: desired for host, desired in planned.desired.items() if not hosts[host].holds(desired)}
    run.give(contract.PREVIEW, differing)
    run.result.update(is_converged=not differing, changed=planned.is_incomplete)


def review(run: Run[Settings]) -> None:
    """No host changes unless every host can follow its plan."""
    desired, previews = run.recall(Plan).desired, run.replies(contract.PREVIEW)
    refuse_any(
        [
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
    run.give(contract.SETTLE, {host: own for host, own in desired.items() if own.mesh.ports})


def plan_relays(run: Run[Settings]) -> None:
    """It plans again, on the ports as the hosts now report them."""
    if tuned := run.replies(contract.SETTLE):
        hosts, missing = _surveys(run)
        desired = plan(hosts, missing=missing, tuned=tuned, check_mode=False).desired
        run.give(contract.RELAY, {host: own for host, own in desired.items() if own.mesh.ports})


def write_plan(run: Run[Settings]) -> None:
    ranks, gathered = run.members(run.common.group).present, run.replies(contract.GATHER)
    remedy = "Run this with all of the group awake and within any --limit."
    refuse_any(
        HostProblem(host, "Its ports were not read.", remedy) for host in ranks if host not in gathered
    )
    facts = {host: surveys.with_management(gathered[host], run.settings[host]) for host in ranks}
    offload = run.settings[ranks[0]].offload if ranks else True
    found = cabling.find(facts, ranks, offload=offload)
    lines = mesh_plan.summary(found, offload=offload) + [" - ".join(map(str, link)) for link in found.links]
    if not run.check_mode:
        for name, text in files.of(mesh_plan.of(found, facts, offload=offload)).items():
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
    measured = {path: one for own in _results(run, contract.MEASURE).values() for path, one in own.items()}
    traffic = proof.Traffic(measured, _results(run, contract.SERVE), _results(run, contract.STOP_SERVING))
    run.publish(report.proof(*_diagnoses(run), traffic, failures))


def _surveys(run: Run[Settings]) -> tuple[dict[str, Surveyed], list[str]]:
    """Those of the group's hosts, whatever --limit says, and the hosts that gave none."""
    listed = run.members(run.common.group).listed
    hosts = _in_rank_order(run, contract.OBSERVE, listed)
    return hosts, [host for host in listed if host not in hosts]


def _diagnoses(run: Run[Settings]) -> tuple[dict[str, Surveyed], list[HostProblem]]:
    """Those of the fabric's members, and a problem for each member that gave none."""
    members, errors = run.members(run.common.group).present, run.errors(contract.DIAGNOSE)
    hosts = _in_rank_order(run, contract.DIAGNOSE, members)
    otherwise = "it failed earlier, or is outside the limit"
    return hosts, [no_answer(host, errors.get(host, otherwise)) for host in members if host not in hosts]


def _in_rank_order(run: Run[Settings], stage: Stage[Any, Observed], ranks: list[str]) -> dict[str, Surveyed]:
    seen = run.replies(stage)
    return {host: Surveyed(run.settings[host], seen[host]) for host in ranks if host in seen}


def _results(run: Run[Settings], stage: Stage[Any, Reply | Problem]) -> dict[str, Reply]:
    return {host: reply for host, reply in run.replies(stage).items() if not isinstance(reply, Problem)}
