"""Who is using RDMA, and the changes that must wait for them."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .._host import network, ssh
from .._host.host import Host, read_text
from .._host.problem import Problem
from .layout import MARKER_UNIT
from .sysfs import Port

# These hold every device for as long as the host runs.
SYSTEM_USERS = {"ib_core", "mlx5_ib", "ibacm", "srp_daemon"}
SSH_PORT, NFS_PORT = 22, 2049


def of(host: Host, devices: Iterable[str]) -> list[str]:
    """Processes that have a device open, in containers too, and the kernel's own users such as NVMe-oF."""
    wanted, markers = set(devices), MARKER_UNIT.partition("{")[0]
    nodes = {node: device for node, device in device_nodes(host).items() if device in wanted}
    found = set()
    for process in processes(host):
        if held := open_files(process) & nodes.keys():
            name = read_text(process / "comm")
            if name not in SYSTEM_USERS and markers not in read_text(process / "cgroup"):
                found.add(f"{name} (pid {process.name}) on {', '.join(sorted(nodes[node] for node in held))}")
    for pair in json.loads(host.run(["rdma", "-j", "resource", "show", "qp"]).stdout or "[]"):
        owner = pair.get("comm", "").strip("[]")
        in_kernel = "pid" not in pair and pair.get("type") not in ("GSI", "SMI")
        if pair.get("ifname") in wanted and in_kernel and owner not in SYSTEM_USERS:
            found.add(f"the kernel's {owner} on {pair['ifname']}")
    return sorted(found)


def device_nodes(host: Host) -> dict[str, str]:
    return {
        f"/dev/infiniband/{entry.name}": read_text(entry / "ibdev")
        for entry in host.path("/sys/class/infiniband_verbs").glob("uverbs*")
    }


def processes(host: Host) -> list[Path]:
    return list(host.path("/proc").glob("[0-9]*"))


def open_files(process: Path) -> set[str]:
    found = set()
    with contextlib.suppress(OSError):
        for descriptor in (process / "fd").iterdir():
            with contextlib.suppress(OSError):
                found.add(str(descriptor.readlink()))
    return found


@dataclass(frozen=True)
class Guard:
    host: Host
    devices: Sequence[str] = ()
    # Users on other hosts, whose traffic this one relays.
    relayed: Sequence[str] = ()
    # False to list every change, whether or not it could be made now.
    enforced: bool = True

    def mesh_is_idle(self, doing: str) -> None:
        if self.enforced:
            _refuse_users(doing, [*of(self.host, self.devices), *self.relayed])

    def port_is_idle(self, port: Port, doing: str, *, relay_too: bool = True) -> None:
        """For a change that interrupts the port: its address, its driver."""
        self.no_ssh_over(port, doing)
        if self.enforced:
            _refuse_users(doing, [*of(self.host, [port.rdma_device]), *(self.relayed if relay_too else ())])

    def no_ssh_over(self, port: Port, doing: str) -> None:
        if self.enforced and self._carries_ssh(port):
            raise Problem(
                f"Will not {doing}: an SSH connection, perhaps Ansible's, runs over {port.netdev}.",
                "Reach every host over its management network (ansible_host), and close other sessions.",
            )

    def no_nfs_over(self, address: str, doing: str) -> None:
        """For a change that takes an address away. A hard mount would wait for it for good."""
        sockets = network.tcp_sockets(self.host, network.ESTABLISHED) if self.enforced else []
        if any(one.address == address and NFS_PORT in (one.port, one.remote_port) for one in sockets):
            raise Problem(
                f"Will not {doing}: an NFS mount runs over {address}.",
                "Unmount it first. For the fleet's shared folder, run teardown.yml --tags storage.",
            )

    def _carries_ssh(self, port: Port) -> bool:
        session = ssh.current(self.host)
        shown = network.ip_json(self.host, "address", "show", "dev", port.netdev)
        own = {entry["local"] for link in shown for entry in link.get("addr_info", [])}
        way_back = network.ip_json(self.host, "route", "get", session.client) if session.client else []
        return (
            session.server in own
            or any(route.get("dev") == port.netdev for route in way_back)
            # Also Ansible's way to another host, when this one is its jump host.
            or any(
                socket.address in own and SSH_PORT in (socket.port, socket.remote_port)
                for socket in network.tcp_sockets(self.host, network.ESTABLISHED)
            )
        )


def _refuse_users(doing: str, users: list[str]) -> None:
    if users:
        raise Problem(
            f"Will not {doing}: RDMA is in use by {'; '.join(users)}.",
            "Let that work end, or stop it, then run this again.",
        )
