"""What a host does in each of the monitor's stages."""

from __future__ import annotations

import base64

from .._host import accounts, budget, machine, stamp
from .._host.access import Access
from .._host.problem import Problem
from .._host.stages import Context, Handlers
from .._ray import published_exporters as ray
from . import contract, prove, service
from .contract import Command, Desired, Observed, Proof, Status
from .layout import SUBJECT, Layout
from .node import Node

HANDLERS = Handlers[Context]()


@HANDLERS.handles(contract.OBSERVE)
def observe(context: Context, _: None) -> Observed:
    node = Layout(context.home).stored_node()
    own_port = node.own.port if node and service.of(context).supervisor.is_active() else None
    return Observed(
        machine.observe(
            context.host, context.changes, subject=SUBJECT, is_own=lambda one: one.port == own_port
        ),
        node,
        is_converged=bool(node and _is_converged(context, node)),
        exporters=ray.urls(context.home),
        login_user=accounts.login_user(),
    )


@HANDLERS.handles(contract.CONVERGE)
def converge(context: Context, desired: Desired) -> None:
    if desired.command:
        _install(context, desired.command)
    if desired.node:
        service.converge(context, desired.node)
    elif SUBJECT in budget.read(context.changes) or context.changes.owns(Layout(context.home).state):
        service.remove(context)
    if not desired.command:
        context.changes.remove(stamp.command_path(context.home))


@HANDLERS.handles(contract.STATUS)
def status(context: Context, _: None) -> Status:
    return prove.status(Layout(context.home))


@HANDLERS.handles(contract.PROVE)
def prove_service(context: Context, posts: bool) -> Proof:
    return prove.prove(Layout(context.home), posts=posts)


def _is_converged(context: Context, node: Node) -> bool:
    try:
        service.converge(context, node)
    except Problem:
        # The stage `converge` reports it, if the new plan has it too.
        return False
    return not context.changes.diffs


def _install(context: Context, command: Command) -> None:
    changes, path = context.changes, stamp.command_path(context.home)
    if stamp.read(context.home).command == command.sha256:
        return
    changes.claim(path)
    if command.content:
        changes.file(path, base64.b64decode(command.content), Access(0o755))
    elif changes.note(path, "(old content, not shown)" if path.exists() else "", "(new content, not shown)"):
        raise Problem(f"{path} changed during this run.", "Run this again.")
