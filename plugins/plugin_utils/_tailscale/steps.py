"""The role's planning steps. Each node stands alone, so there is no plan for the whole."""

from __future__ import annotations

from datetime import datetime, timezone

from ...module_utils._tailscale.contract import JOIN, LEAVE, OBSERVE, PROVE, TRACE, Join, Leave
from .._fleet.run import Run
from . import report
from .settings import Settings

# Each pair is traced once. In a large fleet, each host tries this many.
MOST_PEERS = 12


def validate(run: Run[Settings]) -> None:
    run.give_each(OBSERVE, run.hosts, None)
    for host, settings in run.settings.items():
        if settings.desired:
            join = Join(
                settings.desired, settings.repository, settings.timeout, run.connections[host].address
            )
            run.give(JOIN, {host: join})
    run.result["has_absent_hosts"] = any(settings.state == "absent" for settings in run.settings.values())


def plan_leaving(run: Run[Settings]) -> None:
    is_in_use = any(seen.carries_ansible for seen in run.replies(OBSERVE).values())
    for host in run.hosts:
        if run.settings[host].state == "absent":
            connection = run.connections[host]
            # The controller's own node carries its connections to the other hosts.
            run.give(LEAVE, {host: Leave(connection.address, connection.is_local and is_in_use)})


def plan_tracing(run: Run[Settings]) -> None:
    nodes = _running(run)
    run.give(
        TRACE, {host: dict(nodes[: min(index, MOST_PEERS)]) for index, (host, _) in enumerate(nodes) if index}
    )


def report_status(run: Run[Settings]) -> None:
    run.publish(
        report.status(
            run.replies(OBSERVE),
            run.errors(OBSERVE),
            run.replies(TRACE),
            now=datetime.now(timezone.utc),
            warning_days=run.common.expiry_warning_days,
        )
    )


def plan_proof(run: Run[Settings]) -> None:
    """Each pair is tried from both ends. In a large fleet, a host tries its neighbours in the list."""
    staying, reach = _staying(run), MOST_PEERS // 2
    nodes = [(host, address) for host, address in _running(run) if host in staying]
    for index, (host, _) in enumerate(nodes):
        near = (nodes[(index + step) % len(nodes)] for step in range(-reach, reach + 1))
        if peers := {peer: address for peer, address in near if peer != host}:
            run.give(PROVE, {host: peers})


def report_proof(run: Run[Settings]) -> None:
    staying, errors = _staying(run), run.errors(OBSERVE) | run.errors(PROVE)
    run.publish(
        report.proof(
            {host: seen for host, seen in run.replies(OBSERVE).items() if host in staying},
            {host: error for host, error in errors.items() if host in staying},
            run.replies(PROVE),
        )
    )


def _running(run: Run[Settings]) -> list[tuple[str, str]]:
    observed = sorted(run.replies(OBSERVE).items())
    return [(host, seen.ipv4) for host, seen in observed if seen.state == "Running" and seen.ipv4]


def _staying(run: Run[Settings]) -> set[str]:
    return {host for host, settings in run.settings.items() if settings.state == "present"}
