"""The role's planning steps. With alerts and metrics off, the other roles' replies tell it all it needs."""

from __future__ import annotations

import base64
import functools
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

from ...module_utils._firewall import others
from ...module_utils._host.stamp import Stamp
from ...module_utils._monitor import contract
from ...module_utils._monitor.contract import Command, Desired, Observed
from ...module_utils._monitor.node import Node
from .._fleet import registry
from .._fleet.run import Run
from .._problems import HostProblem, refuse_any
from . import plan, report, scraping
from .settings import Settings


@dataclass(frozen=True)
class Fleet:
    # Whatever --limit says, and whoever is asleep. Ray's head comes first.
    present: list[str]
    # Those in the play that are to have the service.
    serving: list[str]


def validate(run: Run[Settings]) -> None:
    members = run.members(*registry.groups_of(["monitor"]))
    absent = members.absent | plan.hosts_without_work(run.inventory)
    present = [host for host in dict.fromkeys([*members.listed, *run.hosts]) if host not in absent]
    staying = {host: run.settings[host] for host in present if host in run.settings}
    alerting = [host for host, own in staying.items() if own.has_alerts]
    if alerting and (silent := [host for host in staying if host not in alerting]):
        cause = f"meshfleet_notify is set on {alerting[0]} but not here, and any host may have to send."
        refuse_any([HostProblem(", ".join(silent), cause, "Set it for the group all.")])
    serving = [host for host, own in staying.items() if own.has_service]
    run.keep(Fleet(present, serving))
    run.give_each(contract.STATUS, serving, None)
    run.give(contract.PROVE, {host: [host] == alerting[:1] and not run.check_mode for host in serving})
    run.result["embedded_hosts"] = [host for host, own in run.settings.items() if own.home]


def plan_survey(run: Run[Settings]) -> None:
    """It ends the role if no host is to have the service, and every stamp is as it should be."""
    serving = run.recall(Fleet).serving
    unknown = [host for host in run.hosts if host in serving or not _stamp(run, host)]
    run.give_each(contract.OBSERVE, unknown, None)
    run.result["is_converged"] = not unknown and not _changes(run, {}, {})


def plan_changes(run: Run[Settings]) -> None:
    fleet = run.recall(Fleet)
    replies = run.replies(contract.OBSERVE) if fleet.serving else {}
    observed = {host: seen for host, seen in replies.items() if host in fleet.serving}
    nodes = plan.nodes(run.settings, observed, fleet.present, check_mode=run.check_mode)
    run.give(contract.CONVERGE, _changes(run, nodes, observed))
    _warn(run, nodes, observed)
    _save_targets(run, nodes)


def report_status(run: Run[Settings]) -> None:
    if run.recall(Fleet).serving:
        run.publish(report.status(run.replies(contract.STATUS), run.errors(contract.STATUS)))


def report_proof(run: Run[Settings]) -> None:
    if run.recall(Fleet).serving:
        run.publish(report.proof(run.replies(contract.PROVE), run.errors(contract.PROVE)))


def _stamp(run: Run[Settings], host: str) -> Stamp | None:
    return run.stamp(host, run.settings[host].home)


def _changes(
    run: Run[Settings], nodes: Mapping[str, Node], observed: Mapping[str, Observed]
) -> dict[str, Desired]:
    fleet, found = run.recall(Fleet), {}
    for host in run.hosts:
        stamp, node = _stamp(run, host), nodes.get(host)
        # A play may keep a host that has failed.
        if not stamp or (host in fleet.serving and not node):
            continue
        command = _command(stamp.python) if host in fleet.present else None
        has_command = stamp.command == (command and command.sha256)
        if node:
            is_converged = observed[host].is_converged and observed[host].node == node
        else:
            is_converged = "monitor" not in stamp.claimants
        if command and (has_command or run.check_mode):
            command = Command(command.sha256, None)
        if not (has_command and is_converged):
            found[host] = Desired(command, node)
    return found


@functools.cache
def _command(python: str) -> Command:
    # It imports every verb, which the other steps do without.
    from .._command import executable

    content = executable([python])
    return Command(hashlib.sha256(content).hexdigest(), base64.b64encode(content).decode())


def _warn(run: Run[Settings], nodes: Mapping[str, Node], observed: Mapping[str, Observed]) -> None:
    members = {member.name for node in nodes.values() for member in node.members}
    if members and (unknown := [host for host in run.recall(Fleet).present if host not in members]):
        remedy = "Run site.yml with all hosts awake, and without --limit."
        run.output.warn(str(HostProblem(", ".join(unknown), "The other hosts do not watch it yet.", remedy)))
    for host, node in nodes.items():
        firewall = observed[host].machine.firewall
        if firewall and node.lan_peers and observed[host].node != node:
            remedy = others.how_to_open(firewall, [str(node.own.port)], node.lan_peers)
            run.output.warn(str(HostProblem(host, "It is watched only if the other hosts reach it.", remedy)))


def _save_targets(run: Run[Settings], nodes: Mapping[str, Node]) -> None:
    file, present = run.output.folder / scraping.FILE, run.recall(Fleet).present
    written = scraping.written_targets(file)
    known = written | {host: node.metrics_target for host, node in nodes.items()}
    offering = (host for host in present if host not in run.settings or run.settings[host].metrics)
    targets = scraping.reachable({host: known[host] for host in offering if host in known})
    if run.check_mode or targets == written:
        return
    if targets:
        run.output.show(
            f"Prometheus's configuration: {run.output.save(scraping.FILE, scraping.text(targets))}"
        )
    else:
        file.unlink()
