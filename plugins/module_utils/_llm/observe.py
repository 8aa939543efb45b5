"""What the planner needs to know of a host, and what its reports show."""

from __future__ import annotations

import json
from dataclasses import replace

from .._compute import facts
from .._host import accounts, machine, network
from .._host.host import Host, read_text
from .._host.machine import Machine
from .._host.problem import Problem
from .._host.stages import Context
from .._host.systemd import Unit
from .._roce import published as fabric
from . import environments, firewall, layout, measure, record, share, software, toolkit, waits
from .contract import Found, Observed, Resources, Setup, Status, Toolkit
from .gateway import service as gateway
from .gateway.contract import UNIT as GATEWAY_UNIT
from .node import Head, Nodes, Worker
from .place import Place, stored_nodes
from .state import STOPPED
from .supply import stock


def observe(context: Context, setup: Setup | None) -> Observed:
    """Without a `setup`, only enough to tell which models the host serves."""
    host, parts = context.host, _parts(context.host)
    users = {accounts.user_id(layout.USER), accounts.user_id(layout.GATEWAY_USER)}
    # A container's supervisor is root.
    running = firewall.ports({slug: one.node for slug, one in parts.items() if one.is_active}, None)
    found = machine.observe(
        host, context.changes, subject="llm", is_own=lambda one: one.uid in users or one.port in running
    )
    seen = Observed(found, parts, gateway.stored(), share.stored_room())
    try:
        return replace(seen, resources=_resources(host, setup, found)) if setup else seen
    except Problem as problem:
        return replace(seen, problem=problem)


def status(host: Host) -> Status:
    parts = _parts(host)
    files, images = in_use({slug: one.node for slug, one in parts.items()})
    has_gateway = Unit(host, GATEWAY_UNIT).is_active()
    return Status(parts, gateway.stored(), has_gateway, stock.unused(host, files, images))


def in_use(nodes: Nodes) -> tuple[set[str], set[str]]:
    """The files and the images."""
    files = {path for node in nodes.values() for path in node.files.values()}
    return files, {node.container.image for node in nodes.values() if node.container}


def _parts(host: Host) -> dict[str, Found]:
    connected = {socket.port for socket in network.tcp_sockets(host, network.ESTABLISHED)}
    found = {}
    for slug, node in stored_nodes().items():
        place, state = Place(slug), waits.state_of(host, Place(slug))
        found[slug] = Found(
            node=node,
            record=record.load(place) if isinstance(node, Head) else None,
            state=state,
            is_led=isinstance(node, Worker) and node.watch_port in connected,
            loaded=json.loads(read_text(place.loaded) or "{}") if state.phase != STOPPED else {},
        )
    return found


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
    tools, kind = Toolkit(), []
    if setup.runs_llama and setup.binaries:
        kind = software.stamp(setup.binaries)
    elif setup.runs_llama:
        tools = toolkit.find(host, accelerator, setup.environment)
        kind = toolkit.kind(host, tools)
    return Resources(
        compute=compute,
        available_bytes=measure.available_memory(host),
        fabric=fabric.addresses(host),
        membership=fabric.membership(host),
        builds=software.installed(),
        environments=environments.installed(),
        holdings=stock.observe(host),
        accelerator=accelerator,
        toolkit=tools,
        kind=kind,
    )
