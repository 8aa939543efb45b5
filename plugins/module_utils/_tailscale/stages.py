"""What a Tailscale node does in each stage. The public modules do the same."""

from __future__ import annotations

from dataclasses import replace

from .._host.stages import Context, Handlers
from . import contract, daemon, desired, facts, node, package, paths
from .contract import Join, Leave, Observed, Path
from .desired import Desired

HANDLERS = Handlers[Context]()


@HANDLERS.handles(contract.OBSERVE)
def observe(context: Context, _: None) -> Observed:
    found = context.facts["tailscale"] = facts.gather(context.host, daemon.read(context.host))
    return Observed(
        found["state"], found["ipv4"], found["dns_name"], found["key_expiry"], found["carries_ansible"]
    )


@HANDLERS.handles(contract.JOIN)
def join(context: Context, request: Join) -> None:
    key = desired.checked_key(context.secrets.get("auth_key", ""), request.desired.tags)
    converge(
        context, replace(request.desired, key=key), request.repository, request.timeout, request.reached_as
    )


@HANDLERS.handles(contract.LEAVE)
def leave(context: Context, request: Leave) -> None:
    if log_out(context, request) is None:
        context.warnings.extend(package.remove(context.host, context.changes))


@HANDLERS.handles(contract.TRACE)
def trace(context: Context, peers: dict[str, str]) -> dict[str, Path]:
    return paths.trace(context.host, peers)


@HANDLERS.handles(contract.PROVE)
def prove(context: Context, peers: dict[str, str]) -> dict[str, float | None]:
    return paths.send_through(context.host, peers)


def converge(
    context: Context, wanted: Desired, repository: str | None, timeout: int, reached_as: str
) -> None:
    """Without a `repository`, nothing is installed."""
    host, changes = context.host, context.changes
    found = daemon.read(host)
    if repository and package.is_needed(host, found):
        package.install(host, changes, base_url=repository, has_key=bool(wanted.key))
        found = daemon.read(host)
    node.Joining(host, changes, wanted, timeout, reached_as).run(found)
    context.facts["tailscale"] = facts.gather(host, daemon.read(host) if changes.diffs else found)


def log_out(context: Context, request: Leave) -> str | None:
    """Returns the reason if Tailscale has to stay."""
    reason = node.leave(context.host, context.changes, carries_ansible=request.carries_ansible)
    if reason:
        context.warnings.append(f"Kept Tailscale on {request.reached_as}: {reason}.")
    return reason
