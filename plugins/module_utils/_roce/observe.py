"""All that the planner needs to know of one host."""

from __future__ import annotations

import ipaddress
from dataclasses import replace

from .._host import network, ssh
from .._host.host import Host
from .._host.problem import Problem
from .._host.systemd import Unit
from . import addresses, claims, facts, layout, managers, mesh, prerequisites, probe, sysfs, users
from .contract import HAND_INSTALLED, Observed, Setup

# For a port that has a link to hear a probe.
PROBE_SECONDS = 3
GPU_NODES = ("/proc/driver/nvidia/gpus", "/dev/kfd")


def observe(host: Host, setup: Setup, *, listen_seconds: float, link_seconds: float) -> Observed:
    """It also ends the probes."""
    ports, plan = list(sysfs.find(host, setup.ports)), mesh.stored_plan(host)
    assigned = addresses.assigned(host)
    planned = [entry.ipv4 for entry in assigned.values()] + [port.ipv4 for port in plan.ports.values()]
    try:
        most = max(listen_seconds, link_seconds, PROBE_SECONDS)
        probed = probe.listen(host, ports, least=listen_seconds, most=most, await_links=link_seconds > 0)
        found = facts.gather(host, setup.ports, preferred=planned)
    finally:
        probe.stop(host)
    claimed, obstacles = claims.by_port(host, ports), prerequisites.obstacles(host, setup, found)
    return Observed(
        facts=found,
        probed=probed,
        addresses=assigned,
        plan=plan,
        claims=claimed,
        has_manager=bool(ports and managers.choose(host, [port.netdev for port in ports])),
        ipv4=facts.ipv4_addresses(host),
        networks=_networks_in_use(host),
        users=users.of(host, [port.rdma_device for port in ports]),
        hand_installed=_hand_installed(host),
        nccl_patched=None if obstacles.always else prerequisites.is_patched(host, setup.nccl_library),
        movable=claims.movable(host, claimed),
        leased=claims.leased(host),
        obstacles=obstacles,
    )


def with_diagnosis(host: Host, seen: Observed) -> Observed:
    stored_mesh = mesh.stored(host, check_mode=True)
    drift = mesh.drift(stored_mesh)
    if stored_mesh.ports and not Unit(host, layout.KEEPER_UNIT).is_active():
        drift.append(
            Problem(f"{layout.KEEPER_UNIT} is not running, so nothing is restored.", "Run site.yml.")
        )
    forward = host.run(["iptables", "--list-rules", "FORWARD"]).stdout
    return replace(
        seen,
        drift=drift,
        unusable=stored_mesh.unusable_ports(),
        docker_drops_forwarding="-P FORWARD DROP" in forward and "DOCKER" in forward,
        has_gpu=any(host.path(node).exists() for node in GPU_NODES),
    )


def _networks_in_use(host: Host) -> list[str]:
    """Routes of every table, VPNs' included, and where Ansible comes from. Not the halves of a default."""
    found = {route["dst"] for route in network.ip_json(host, "-4", "route", "show", "table", "all")}
    found.update(address for own in facts.ipv4_addresses(host).values() for address in own)
    found.add(ssh.current(host).client)
    networks = {ipaddress.ip_network(text, strict=False) for text in found - {"default", ""}}
    return sorted(str(net) for net in networks if net.version == 4 and net.prefixlen > 1)


def _hand_installed(host: Host) -> bool:
    state = Unit(host, f"{HAND_INSTALLED}.service").state()
    running = ["systemctl", "list-units", "--no-legend", "--state=active", f"{HAND_INSTALLED}-marker@*"]
    return state.enabled or state.active or bool(host.run(running).stdout.strip())
