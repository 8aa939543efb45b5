"""All that the planner needs to know of one host."""

from __future__ import annotations

import ipaddress
import mmap
from collections.abc import Mapping
from typing import Any

from .._host import network, ssh
from .._host.host import Host
from .._host.problem import Problem
from .._host.systemd import Unit
from . import addresses, claims, facts, layout, managers, mesh, probe, sysfs, users

HAND_INSTALLED = "dsv41-mesh"
PATCH_MARK = b"SWITCHLESS_RING_ONLY"


def gather(host: Host, params: Mapping[str, Any]) -> dict[str, Any]:
    ports, kept = list(sysfs.find(host, params["ports"])), mesh.stored(host, check_mode=True)
    own = addresses.current(host)["ports"]
    planned = [entry["ipv4"] for entry in (*own.values(), *kept.plan["ports"].values())]
    try:
        least, most = params["listen_seconds"], max(params["listen_seconds"], params["link_seconds"], 3)
        probed = probe.listen(host, ports, least=least, most=most, await_links=params["link_seconds"] > 0)
        cx7 = facts.gather(host, params["ports"], preferred=planned)
    finally:
        probe.stop(host)
    netdevs = [port.netdev for port in ports]
    found = {
        "cx7": cx7,
        "probed": probed,
        "addresses": own,
        "plan": kept.plan,
        "claims": claims.by_port(host, ports),
        "has_manager": bool(ports and managers.choose(host, netdevs)),
        "ipv4": facts.ipv4_addresses(host),
        "networks": _networks_in_use(host),
        "users": users.of(host, [port.rdma_device for port in ports]),
        "hand_installed": _hand_installed(host),
        "nccl_patched": _is_patched(host, params["nccl_library"]),
    }
    return {**found, **_diagnosis(host, kept)} if params["diagnose"] else found


def _diagnosis(host: Host, kept: mesh.Mesh) -> dict[str, Any]:
    problems = mesh.drift(kept)
    if kept.ports and not Unit(host, layout.KEEPER_UNIT).state().active:
        problems.append(
            Problem(f"{layout.KEEPER_UNIT} is not running, so nothing is restored.", "Run site.yml.")
        )
    forward = host.run(["iptables", "--list-rules", "FORWARD"]).stdout
    return {
        "drift": [problem.as_dict() for problem in problems],
        "unusable": {netdev: problem.as_dict() for netdev, problem in kept.unusable_ports().items()},
        "docker_drops_forwarding": "-P FORWARD DROP" in forward and "DOCKER" in forward,
    }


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


def _is_patched(host: Host, library: str | None) -> bool | None:
    if not library:
        return None
    try:
        with (
            host.path(library).open("rb") as file,
            mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content,
        ):
            return content.find(PATCH_MARK) >= 0
    except (OSError, ValueError) as error:
        raise Problem(
            f"Could not read roce_mesh_nccl_library ({library}): {error}.",
            "Name the libnccl.so file as the host sees it, not as a container does.",
        ) from None
