"""What the planner needs to know of a host before anything changes."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from .._compute import facts, limits
from .._firewall import others
from .._host import accounts, network, systemd
from .._host.host import Host
from .._host.problem import Problem
from .._ray.layout import Layout as RayLayout
from .._roce import layout as roce
from .._tailscale import daemon as tailscaled
from . import layout, software, toolkit


def role(host: Host) -> dict[str, Any]:
    """Enough to tell which model the host serves, if any."""
    node = layout.load(layout.NODE)
    connected = {socket.port for socket in network.tcp_sockets(host, network.ESTABLISHED)}
    return {
        "node": node,
        "active": systemd.Unit(host, layout.UNIT).state().active,
        "is_led": node.get("watch_port") in connected,
        "addresses": network.addresses(host),
    }


def gather(
    host: Host, *, accelerator: str, binaries: str | None, environment: Mapping[str, str]
) -> dict[str, Any]:
    compute, tailscale = facts.gather(host, timeout=20), tailscaled.read(host)
    service_uid = (accounts.ids(layout.USER) or (None,))[0]
    listeners = network.tcp_sockets(host, network.LISTENING)
    found = {
        **role(host),
        "compute": compute,
        "available_bytes": available_memory(host),
        # Ray's processes already count as used, and its store fills later.
        "ray_store_bytes": (RayLayout(None).stored_node() or {}).get("object_store_bytes", 0),
        "tailnet_address": tailscale.ipv4 if tailscale.state == "Running" else None,
        "fabric": {
            netdev: port["ipv4"] for netdev, port in roce.load(host, roce.PLAN).get("ports", {}).items()
        },
        "host_firewall": others.active(host),
        "foreign_ports": sorted({socket.port for socket in listeners if socket.uid != service_uid}),
        "builds": software.installed(),
        "kept": layout.load(layout.PLAN),
    }
    try:
        return {
            **found,
            **_software(host, toolkit.choose(accelerator, compute), binaries, environment),
            "problem": None,
        }
    except Problem as problem:
        return {**found, "problem": problem.as_dict()}


def available_memory(host: Host) -> int:
    return min(
        limits.memory(host), int(re.findall(r"MemAvailable:\s*(\d+)", host.read("/proc/meminfo"))[0]) * 1024
    )


def _software(
    host: Host, accelerator: str, binaries: str | None, environment: Mapping[str, str]
) -> dict[str, Any]:
    if not systemd.is_running(host):
        raise Problem("The host does not run systemd.", "Leave it out of the group llm.")
    if accelerator != "cpu" and (closed := accounts.closed_gpu_devices(host)):
        raise Problem(
            f"No group may open {', '.join(closed)}.", "Give them to the group render, with a udev rule."
        )
    tools = toolkit.Toolkit() if binaries else toolkit.find(host, accelerator, environment)
    kind = software.stamp(binaries) if binaries else toolkit.kind(host, tools)
    return {"accelerator": accelerator, "toolkit": asdict(tools), "kind": kind}
