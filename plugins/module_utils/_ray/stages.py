"""What a Ray node does in each stage."""

from __future__ import annotations

from dataclasses import replace

from .._host import accounts, budget, network, packages, uv
from .._host.problem import Problem
from .._host.stages import Context, Handlers, pending
from .._storage import published as shared
from . import account, contract, firewall, folders, idle, probes, prove, service, software, token
from . import observe as observing
from .contract import Awaited, Cluster, Desired, Idle, Observed, Preview, Proof, Setup
from .head import Head
from .layout import DRAINED, Layout
from .package_sources import PackageSources
from .service import Configuration

HANDLERS = Handlers[Context]()
# A new tailnet peer takes a while to answer. The stored roster may have sleeping members, so they get less.
PROBE_SECONDS, STORED_PROBE_SECONDS = 15, 1


@HANDLERS.handles(contract.OBSERVE)
@HANDLERS.handles(contract.OBSERVE_HEAD)
def observe(context: Context, setup: Setup | None) -> Observed:
    seen = observing.observe(context, setup)
    if not (setup and seen.node and seen.is_serving):
        return seen
    stored = Desired(setup, seen.node, Layout(context.home).stored_roster(), seen.token_sha256, left_out=[])
    try:
        return replace(seen, preview=_preview(context, stored, STORED_PROBE_SECONDS))
    except Problem:
        # The stage `preview` reports it, if the new plan has it too.
        return seen


@HANDLERS.handles(contract.PREVIEW)
def preview(context: Context, desired: Desired) -> Preview:
    return _preview(context, desired, PROBE_SECONDS)


def _preview(context: Context, desired: Desired, probe_seconds: float) -> Preview:
    wanted = Configuration(context, desired)
    restarts = wanted.needs_restart()
    stages = pending(
        context.changes,
        {
            contract.INSTALL: lambda: install(context, desired),
            contract.START: lambda: wanted.start(restart=restarts),
            contract.CONFIRM: wanted.confirm,
        },
    )
    cluster = None
    if desired.node.is_head and not stages:
        cluster = Head(context).look(probes.members(desired))
    tried = network.probe_all(probes.targets(desired), seconds=probe_seconds)
    return Preview(stages, restarts, wanted.switches(), tried, cluster)


@HANDLERS.handles(contract.INSTALL)
def install(context: Context, desired: Desired) -> None:
    """Beside any version that is in use."""
    changes, layout = context.changes, Layout(context.home)
    # Refuse a foreign file now, and not after the download.
    for path in (layout.state, layout.launcher, layout.software):
        changes.claim(path)
    if not layout.home:
        accounts.create(context.host, changes, account.USER, layout.work)
    changes.directory(layout.software)
    PackageSources(context.host, changes, layout).converge(
        uv.sources(context), desired.setup, context.secrets.get("pip_index_url")
    )
    software.install(context, desired.setup)


@HANDLERS.handles(contract.STOP)
def stop(context: Context, _: None) -> None:
    service.of(context).stop()


@HANDLERS.handles(contract.START)
@HANDLERS.handles(contract.START_HEAD)
def start(context: Context, desired: Desired) -> None:
    Configuration(context, desired).start(restart=desired.restart)


@HANDLERS.handles(contract.CONFIRM)
def confirm(context: Context, desired: Desired) -> None:
    Configuration(context, desired).confirm()


@HANDLERS.handles(contract.ROLL_BACK)
def roll_back(context: Context, setup: Setup) -> None:
    service.roll_back(context, setup)


@HANDLERS.handles(contract.DRAIN)
def drain(context: Context, _: None) -> None:
    """Ray ends a drained node once it is idle, and this keeps it from joining again."""
    context.changes.file(Layout(context.home).state / DRAINED, "")


@HANDLERS.handles(contract.REMOVE)
def remove(context: Context, _: None) -> None:
    host, changes, layout = context.host, context.changes, Layout(context.home)
    service.of(context).remove()
    budget.release(changes, "ray")
    if layout.home:
        context.warnings.extend(shared.remove_plain_folder(changes, layout.home))
    else:
        shared.shut_out(host, changes, accounts.user_id(account.USER))
    changes.remove(layout.launcher)
    changes.remove(layout.software)
    context.warnings.extend(folders.remove(host, changes, layout))
    accounts.remove(host, changes, account.USER)
    context.warnings.extend(packages.remove_ours(host, changes, subject="ray"))
    firewall.remove(context)


@HANDLERS.handles(contract.STATUS)
@HANDLERS.handles(contract.HEAD_STATUS)
def status(context: Context, _: None) -> Cluster:
    return Head(context).await_load()


@HANDLERS.handles(contract.READ_TOKEN)
def read_token(context: Context, _: None) -> str:
    return token.stored(Layout(context.home))


@HANDLERS.handles(contract.AWAIT_IDLE)
def await_idle(context: Context, request: Idle) -> None:
    idle.IdleWait(Head(context), request).wait()


@HANDLERS.handles(contract.AWAIT_MEMBERS)
def await_members(context: Context, awaited: Awaited) -> Cluster:
    return Head(context).await_members(awaited)


@HANDLERS.handles(contract.PROVE)
def prove_nodes(context: Context, seconds: int) -> Proof:
    return prove.prove(Head(context), seconds)
