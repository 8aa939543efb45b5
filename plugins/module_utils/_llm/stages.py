"""What a model's host does in each stage."""

from __future__ import annotations

from dataclasses import replace

from .._host import accounts, network, packages
from .._host.problem import Problem
from .._host.stages import Context, Handlers, pending
from . import contract, environments, layout, measure, prove, service, share, software, waits
from . import observe as observing
from .contract import (
    Benchmark,
    Build,
    Desired,
    Finish,
    Measured,
    Observed,
    Opening,
    Part,
    PartPreview,
    Preparation,
    Preview,
    Rollback,
    Setup,
    Status,
    Wait,
)
from .gateway import service as gateway
from .node import Node
from .place import Place, stored_nodes
from .supply import stages as supply
from .supply import stock

HANDLERS = Handlers[Context]()
HANDLERS.by_name.update(supply.HANDLERS.by_name)


@HANDLERS.handles(contract.OBSERVE)
def observe(context: Context, setup: Setup | None) -> Observed:
    seen = observing.observe(context, setup)
    try:
        if not setup:
            work = pending(context.changes, {contract.REMOVE: lambda: remove(context, None)})
            return replace(seen, preview=Preview(work))
        parts = {slug: Part(found.node, found.record) for slug, found in seen.parts.items()}
        found = preview(context, Desired(parts, seen.room))
        if stored := seen.gateway:
            work = pending(context.changes, {contract.OPEN: lambda: open_gateway(context, Opening(stored))})
            found = replace(found, pending=[*found.pending, *work])
        return replace(seen, preview=found)
    except Problem:
        # A later stage reports it, if the new plan has it too.
        return seen


@HANDLERS.handles(contract.PREVIEW)
def preview(context: Context, desired: Desired) -> Preview:
    def start_or_raise() -> None:
        _update_share(context, desired)
        for slug, part in desired.parts.items():
            service.start(context, Place(slug), part)

    parts = {
        slug: PartPreview(
            service.is_outdated(context.host, Place(slug), part.node), Place(slug).previous.exists()
        )
        for slug, part in desired.parts.items()
    }
    return Preview(pending(context.changes, {contract.START: start_or_raise}), parts)


@HANDLERS.handles(contract.PREPARE)
def prepare(context: Context, preparation: Preparation) -> None:
    tried = network.probe_all([target.probe for target in preparation.targets], seconds=15)
    for target, probe in zip(preparation.targets, tried):
        if probe.outcome == "unreachable":
            raise target.problem
    layout.prepare(context.host, context.changes)
    if preparation.has_gateway:
        gateway.install(context)
    for environment in preparation.environments:
        environments.install(context, environment)


@HANDLERS.handles(contract.INSTALL)
def install(context: Context, build: Build) -> None:
    layout.prepare(context.host, context.changes)
    software.install(context.host, context.changes, build)


@HANDLERS.handles(contract.MEASURE)
def measure_host(context: Context, benchmark: Benchmark) -> Measured:
    return measure.measure(context.host, benchmark)


@HANDLERS.handles(contract.AWAIT_IDLE)
def await_idle(context: Context, wait: Wait) -> None:
    if wait.seconds is not None:
        waits.await_idle(context.host, wait.slugs, wait.seconds)


@HANDLERS.handles(contract.SAVE)
def save(context: Context, serving: dict[str, bool]) -> dict[str, Node | None]:
    return {slug: service.save(context, Place(slug), is_serving=is_up) for slug, is_up in serving.items()}


@HANDLERS.handles(contract.STOP_HEADS)
def stop_heads(context: Context, wait: Wait) -> None:
    # A request may have come in since the stage `await_idle`.
    await_idle(context, wait)
    stop(context, wait.slugs)


@HANDLERS.handles(contract.STOP)
def stop(context: Context, slugs: list[str]) -> None:
    for slug in slugs:
        service.of(context, Place(slug)).stop()


@HANDLERS.handles(contract.START)
def start(context: Context, desired: Desired) -> dict[str, str]:
    _update_share(context, desired)
    faults = {}
    for slug, part in desired.parts.items():
        try:
            service.start(context, Place(slug), part)
        except Problem as problem:
            faults[slug] = str(problem)
    return faults


@HANDLERS.handles(contract.AWAIT_READY)
def await_ready(context: Context, wait: Wait) -> dict[str, str]:
    return waits.await_ready(context.host, wait.slugs, wait.seconds or 0)


@HANDLERS.handles(contract.ROLL_BACK)
def roll_back(context: Context, rollback: Rollback) -> None:
    """The new software stays, so that another try need not install it again."""
    stop(context, rollback.slugs)
    nodes = {**stored_nodes(), **{slug: service.saved_node(context, Place(slug)) for slug in rollback.slugs}}
    share.update(
        context, {slug: node for slug, node in nodes.items() if node}, gateway.stored(), rollback.room
    )
    for slug in rollback.slugs:
        service.roll_back(context, Place(slug))


@HANDLERS.handles(contract.OPEN)
def open_gateway(context: Context, opening: Opening) -> None:
    gateway.install(context)
    try:
        share.update(context, stored_nodes(), opening.gateway, share.stored_room())
        gateway.start(context, opening.gateway, keeps_key=opening.keeps_key)
    except Problem:
        # It may be back at its earlier port.
        share.update(context, stored_nodes(), gateway.stored(), share.stored_room())
        raise


@HANDLERS.handles(contract.FINISH)
def finish(context: Context, work: Finish) -> None:
    for slug in work.confirming:
        service.of(context, Place(slug)).confirm()
    for slug in work.retiring:
        service.retire(context, Place(slug))
    nodes = {slug: node for slug, node in stored_nodes().items() if slug not in work.retiring}
    if work.retiring:
        share.update(context, nodes, gateway.stored(), share.stored_room())
    if work.software is not None:
        staying = {*work.software, *(node.software for node in nodes.values() if node.software)}
        software.BUILDS.remove_others(context.changes, *staying)
        environments.remove_others(context.changes, staying)
    if work.prunes:
        stock.prune(context, *observing.in_use(nodes))


@HANDLERS.handles(contract.REMOVE)
def remove(context: Context, _: None) -> None:
    """A model that was on the host already is only linked, and stays."""
    host, changes = context.host, context.changes
    gateway.remove(context)
    for place in service.places(host):
        service.retire(context, place)
    share.update(context, {}, None, {})
    stock.prune(context, (), ())
    changes.remove(layout.STATE)
    changes.remove(layout.SOFTWARE)
    accounts.remove(host, changes, layout.USER)
    context.warnings.extend(packages.remove_ours(host, changes, subject="llm"))


@HANDLERS.handles(contract.STATUS)
def status(context: Context, _: None) -> Status:
    return observing.status(context.host)


@HANDLERS.handles(contract.PROVE)
def prove_models(context: Context, _: None) -> Status:
    return prove.prove(context.host)


def _update_share(context: Context, desired: Desired) -> None:
    """Ports are closed before anything listens on them."""
    if desired.parts:
        layout.prepare(context.host, context.changes)
    nodes = {**stored_nodes(), **{slug: part.node for slug, part in desired.parts.items()}}
    share.update(context, nodes, gateway.stored(), desired.room)
