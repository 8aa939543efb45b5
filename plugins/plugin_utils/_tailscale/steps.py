"""The role's planning steps. Each node stands alone, so there is no plan for the whole."""

from __future__ import annotations

from datetime import datetime, timezone

from ...module_utils._tailscale.contract import JOIN, LEAVE, OBSERVE, TRACE, Join, Leave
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
    observed = sorted(run.replies(OBSERVE).items())
    nodes = [(host, seen.ipv4) for host, seen in observed if seen.state == "Running" and seen.ipv4]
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
