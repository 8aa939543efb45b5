"""What the planner needs to know of a host, and what its reports show."""

from __future__ import annotations

import json
from dataclasses import replace

from .._compute import facts
from .._host import accounts, budget, machine, network
from .._host.host import Host, read_text
from .._host.machine import Machine
from .._host.problem import Problem
from .._host.stages import Context
from .._host.systemd import Unit
from .._roce import published as fabric
from . import layout, measure, software, toolkit
from .contract import Desired, Observed, Resources, Serving, Setup, Status, Toolkit
from .endpoint import Endpoint
from .node import Leader, Worker
from .supply import stock


def observe(context: Context, setup: Setup | None) -> Observed:
    """Without a `setup`, only enough to tell which model the host serves."""
    host, node = context.host, layout.stored_node()
    uid = (accounts.ids(layout.USER) or (None,))[0]
    connected = {socket.port for socket in network.tcp_sockets(host, network.ESTABLISHED)}
    seen = Observed(
        machine=machine.observe(host, context.changes, subject="llm", is_own=lambda one: one.uid == uid),
        node=node,
        is_active=Unit(host, layout.UNIT).is_active(),
        is_led=isinstance(node, Worker) and node.watch_port in connected,
        holdings=stock.observe(host),
    )
    if not setup:
        return seen
    try:
        seen = replace(seen, resources=_resources(host, setup, seen.machine))
    except Problem as problem:
        return replace(seen, problem=problem)
    seen = replace(seen, plan=layout.stored_plan())
    return replace(seen, stored=_stored(context, seen))


def status(host: Host) -> Status:
    node, serving = layout.stored_node(), None
    if isinstance(node, Leader) and (plan := layout.stored_plan()):
        loaded = json.loads(read_text(layout.LOADED) or "{}")
        serving = Serving(node, plan, Endpoint(node.url).is_ready(), loaded)
    return Status(Unit(host, layout.UNIT).is_active(), serving)


def _resources(host: Host, setup: Setup, found: Machine) -> Resources:
    compute = facts.gather(host, timeout=20)
    accelerator = toolkit.choose(setup.accelerator, compute)
    if not found.has_systemd:
        raise Problem("The host does not run systemd.", "Leave it out of the group llm.")
    if accelerator != "cpu" and found.closed_gpu_devices:
        raise Problem(
            f"No group may open {', '.join(found.closed_gpu_devices)}.",
            "Give them to the group render, with a udev rule.",
        )
    tools = Toolkit() if setup.binaries else toolkit.find(host, accelerator, setup.environment)
    return Resources(
        compute=compute,
        available_bytes=measure.available_memory(host),
        fabric=fabric.addresses(host),
        builds=software.installed(),
        accelerator=accelerator,
        toolkit=tools,
        kind=software.stamp(setup.binaries) if setup.binaries else toolkit.kind(host, tools),
    )


def _stored(context: Context, seen: Observed) -> Desired | None:
    if not seen.node:
        return None
    claim = budget.read(context.changes).get("llm", budget.Claim())
    if isinstance(seen.node, Leader):
        return Desired(seen.node, network.TAILNET, claim, seen.plan)
    interfaces = {entry.address: entry.interface for entry in seen.machine.addresses}
    return Desired(seen.node, interfaces.get(seen.node.address, network.TAILNET), claim, None)
