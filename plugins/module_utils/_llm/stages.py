"""What a model's host does in each stage."""

from __future__ import annotations

from dataclasses import replace

from .._host import accounts, packages
from .._host.budget import Claim
from .._host.problem import Problem
from .._host.stages import Context, Handlers, pending
from . import contract, endpoint, layout, measure, prove, service, software
from . import observe as observing
from .contract import (
    Benchmark,
    Build,
    Desired,
    Measured,
    Observed,
    Preview,
    Setup,
    Status,
)
from .node import Node
from .supply import stages as supply
from .supply import stock

HANDLERS = Handlers[Context]()
HANDLERS.by_name.update(supply.HANDLERS.by_name)


@HANDLERS.handles(contract.OBSERVE)
def observe(context: Context, setup: Setup | None) -> Observed:
    seen = observing.observe(context, setup)
    try:
        if seen.stored:
            return replace(seen, preview=preview(context, seen.stored))
        stage, work = (contract.RETIRE, retire) if setup else (contract.REMOVE, remove)
        return replace(seen, preview=Preview(pending(context.changes, {stage: lambda: work(context, None)})))
    except Problem:
        # A later stage reports it, if the new plan has it too.
        return seen


@HANDLERS.handles(contract.PREVIEW)
def preview(context: Context, desired: Desired) -> Preview:
    stages = pending(
        context.changes,
        {
            contract.START: lambda: start(context, desired),
            contract.CONFIRM: lambda: confirm(context, desired.node.build),
        },
    )
    running = endpoint.running(context.host)
    return Preview(
        stages,
        restarts=service.is_outdated(context, desired.node),
        is_unconfirmed=layout.PREVIOUS.exists(),
        is_serving=bool(running and running.is_ready()),
    )


@HANDLERS.handles(contract.INSTALL)
def install(context: Context, build: Build) -> None:
    layout.prepare(context.host, context.changes)
    software.install(context.host, context.changes, build)


@HANDLERS.handles(contract.MEASURE)
def measure_host(context: Context, benchmark: Benchmark) -> Measured:
    return measure.measure(context.host, benchmark)


@HANDLERS.handles(contract.AWAIT_IDLE)
def await_idle(context: Context, seconds: int) -> None:
    if running := endpoint.running(context.host):
        running.await_idle(seconds)


@HANDLERS.handles(contract.SAVE)
def save(context: Context, is_serving: bool) -> Node | None:
    return service.save(context, is_serving=is_serving)


@HANDLERS.handles(contract.STOP_LEADER)
def stop_leader(context: Context, idle_timeout: int | None) -> None:
    # A request may have come in since the stage `await_idle`.
    if idle_timeout is not None:
        await_idle(context, idle_timeout)
    stop(context, None)


@HANDLERS.handles(contract.STOP)
def stop(context: Context, _: None) -> None:
    service.of(context).stop()


@HANDLERS.handles(contract.START)
def start(context: Context, desired: Desired) -> None:
    service.start(context, desired)


@HANDLERS.handles(contract.AWAIT_READY)
def await_ready(context: Context, seconds: int) -> None:
    endpoint.Endpoint(layout.load(layout.NODE)["url"]).await_ready(context.host, seconds)


@HANDLERS.handles(contract.CONFIRM)
def confirm(context: Context, build: str) -> None:
    service.of(context).confirm()
    software.BUILDS.remove_others(context.changes, build)


@HANDLERS.handles(contract.ROLL_BACK)
def roll_back(context: Context, claim: Claim | None) -> None:
    service.roll_back(context, claim)


@HANDLERS.handles(contract.RETIRE)
def retire(context: Context, _: None) -> None:
    service.retire(context)


@HANDLERS.handles(contract.REMOVE)
def remove(context: Context, _: None) -> None:
    """A model that was on the host already is only linked, and stays."""
    host, changes = context.host, context.changes
    service.retire(context)
    stock.prune(context, [], [])
    changes.remove(layout.STATE)
    changes.remove(layout.SOFTWARE)
    accounts.remove(host, changes, layout.USER)
    context.warnings.extend(packages.remove_ours(host, changes, subject="llm"))


@HANDLERS.handles(contract.STATUS)
def status(context: Context, _: None) -> Status:
    return observing.status(context.host)


@HANDLERS.handles(contract.PROVE)
def prove_model(context: Context, _: None) -> Status:
    return prove.prove(context.host, observing.status(context.host))
