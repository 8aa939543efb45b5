"""What a host of the shared folder does in each stage."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

from .._host import budget, stored
from .._host.stages import Context, Handlers, Stage, pending
from . import client, contract, layout, node, prove, server, software
from . import observe as observing
from .contract import Desired, Fault, Idle, Observed, Published, Setup, Status, Trial, Written
from .node import Export

HANDLERS = Handlers[Context]()


@HANDLERS.handles(contract.OBSERVE)
def observe(context: Context, setup: Setup | None) -> Observed:
    seen = observing.observe(context, setup)
    if not setup or seen.problems:
        return seen
    stages: dict[Stage[Any, Any], Callable[[], object]] = {}
    if export := seen.export:
        stages[contract.SERVE] = lambda: serve(context, export)
    if own := seen.node:
        stages[contract.MOUNT] = lambda: mount(context, Desired(setup, own))
    names = pending(context.changes, stages)
    # The stages themselves warn, when they run.
    context.warnings.clear()
    return replace(seen, pending=names)


@HANDLERS.handles(contract.AWAIT_IDLE)
def await_idle(context: Context, request: Idle) -> None:
    # Only a wait pays for importing Ray's role.
    from . import idle

    idle.wait(context, request)


@HANDLERS.handles(contract.UNMOUNT)
def unmount(context: Context, force: bool) -> None:
    client.unmount(context, force=force)


@HANDLERS.handles(contract.SERVE)
def serve(context: Context, export: Export) -> None:
    server.serve(context, export)


@HANDLERS.handles(contract.MOUNT)
def mount(context: Context, desired: Desired) -> None:
    client.mount(context, desired)


@HANDLERS.handles(contract.PUBLISH)
def publish(context: Context, share: Published) -> None:
    host, changes = context.host, context.changes
    # Also an empty claim has Ray look again in this run, and so take the variable.
    budget.claim(
        changes, "storage", budget.Claim(ports=[str(layout.PORT)] if node.stored_export(host) else [])
    )
    changes.file(host.path(layout.PUBLISHED), stored.dump(asdict(share), version=layout.VERSION))


@HANDLERS.handles(contract.REMOVE)
def remove(context: Context, _: None) -> None:
    host, changes = context.host, context.changes
    path = own.path if (own := node.stored_node(host)) else None
    changes.remove(host.path(layout.PUBLISHED))
    client.remove(context, path)
    server.remove(context, path)
    software.remove(context)
    budget.release(changes, "storage")
    changes.remove(host.path(layout.STATE))


@HANDLERS.handles(contract.STATUS)
def status(context: Context, _: None) -> Status:
    return prove.status(context)


@HANDLERS.handles(contract.WRITE)
def write(context: Context, trial: Trial) -> Written:
    return prove.write(context.host, trial)


@HANDLERS.handles(contract.CHANGE)
def change(context: Context, trial: Trial) -> list[Fault]:
    return prove.change(context.host, trial)


@HANDLERS.handles(contract.CLEAN)
def clean(context: Context, trial: Trial) -> None:
    prove.clean(context, trial)
