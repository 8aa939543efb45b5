"""The host's network manager: our files for it, and making it configure our ports and no others."""

from __future__ import annotations

import json
import tempfile
import time
import uuid
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from .._host.access import Access
from .._host.changes import MANAGED, Changes
from .._host.host import Host, wait_for
from .._host.problem import Problem
from .._host.systemd import Unit
from . import preserve
from .contract import Assignment

NETWORKD, NETWORK_MANAGER = "networkd", "NetworkManager"
NETPLAN_FILE = "/etc/netplan/70-meshfleet-roce.yaml"
PROFILES = "NetworkManager/system-connections"
NETWORKS = "systemd/network"


@dataclass(frozen=True)
class Manager:
    daemon: str
    netplan: bool

    def files(self, addresses: Mapping[str, Assignment]) -> dict[str, str]:
        """No link-local addresses: an IPv6 one would take the IPv4 address's place in the GID table."""
        if self.netplan:
            return {NETPLAN_FILE: self._netplan(addresses)} if addresses else {}
        text = _profile if self.daemon == NETWORK_MANAGER else _network
        return {self.daemons_file(netdev): text(netdev, given) for netdev, given in addresses.items()}

    def daemons_file(self, netdev: str) -> str:
        top, maker = ("/run", "netplan") if self.netplan else ("/etc", "meshfleet")
        if self.daemon == NETWORK_MANAGER:
            return f"{top}/{PROFILES}/{maker}-{netdev}.nmconnection"
        return f"{top}/{NETWORKS}/10-{maker}-{netdev}.network"

    def write(self, host: Host, changes: Changes, addresses: Mapping[str, Assignment]) -> None:
        # networkd reads as a user of its own, and the others refuse a file that anyone can read.
        access = Access(0o644 if self == Manager(NETWORKD, netplan=False) else 0o600)
        for file, text in self.files(addresses).items():
            changes.file(host.path(file), text, access)

    def activate(self, host: Host, addresses: Mapping[str, Assignment]) -> None:
        if self.netplan:
            self._generate(host, addresses)
        if self.daemon == NETWORKD:
            _must(host, "systemctl", "start", "systemd-networkd")
            reload_networkd(host, addresses)
            _must(host, "networkctl", "reconfigure", *addresses)
            return
        files = [self.daemons_file(netdev) for netdev in addresses]
        _must(host, "nmcli", "connection", "load", *files)
        for file in files:
            # Whether it came up is judged by the port's address. One without a cable comes up later.
            host.run(["nmcli", "--wait", "0", "connection", "up", "filename", file])

    def has_configured(self, host: Host, netdev: str) -> bool:
        if self.daemon == NETWORKD:
            return netdev in _configured(host)
        shown = host.run(["nmcli", "-g", "GENERAL.STATE,GENERAL.CONNECTION", "device", "show", netdev])
        return shown.stdout.startswith("100") and shown.stdout.strip().endswith(f"-{netdev}")

    def release(self, host: Host, netdevs: list[str]) -> None:
        """After our files have stopped naming these ports."""
        files = [self.daemons_file(netdev) for netdev in netdevs]
        for file in files if self.netplan else []:
            host.path(file).unlink(missing_ok=True)
            host.path(file).with_suffix(".link").unlink(missing_ok=True)
        if self.daemon == NETWORKD:
            reload_networkd(host, netdevs)
        else:
            # It reports the files as missing, and forgets their profiles.
            host.run(["nmcli", "connection", "load", *files])

    def _generate(self, host: Host, addresses: Mapping[str, Assignment]) -> None:
        """`netplan apply` rewrites every interface's files, and so drops the management address briefly."""
        with tempfile.TemporaryDirectory() as scratch:
            alone = Host(host.run, Path(scratch))
            alone.path(NETPLAN_FILE).parent.mkdir(parents=True)
            alone.path(NETPLAN_FILE).touch(0o600)
            alone.path(NETPLAN_FILE).write_text(self._netplan(addresses))
            _must(host, "netplan", "generate", "--root-dir", scratch)
            for file in map(self.daemons_file, addresses):
                host.path(file).parent.mkdir(parents=True, exist_ok=True)
                _must(host, "cp", "--preserve=mode,ownership", str(alone.path(file)), str(host.path(file)))

    def _netplan(self, addresses: Mapping[str, Assignment]) -> str:
        # An address that stays while a neighbour restarts keeps its GID index.
        carrier = "      ignore-carrier: true\n" if self.daemon == NETWORKD else ""
        return f"# {MANAGED}\nnetwork:\n  version: 2\n  ethernets:\n" + "".join(
            f"    {json.dumps(netdev)}:\n      renderer: {self.daemon}\n      addresses: [{given.ipv4}]\n"
            f"      mtu: {given.mtu}\n      link-local: []\n      optional: true\n{carrier}"
            for netdev, given in sorted(addresses.items())
        )


def choose(host: Host, netdevs: list[str]) -> Manager | None:
    netplan = any(host.path(f"{folder}/netplan").exists() for folder in ("/usr/sbin", "/usr/bin", "/sbin"))
    devices = host.run(["nmcli", "--terse", "--fields", "DEVICE,STATE", "device"]).stdout.splitlines()
    managed = {line.rpartition(":")[0] for line in devices if not line.endswith(":unmanaged")}
    if managed.issuperset(netdevs):
        return Manager(NETWORK_MANAGER, netplan)
    # netplan starts networkd by itself.
    return Manager(NETWORKD, netplan) if netplan or Unit(host, "systemd-networkd").state().active else None


def none_found(netdevs: list[str]) -> Problem:
    return Problem(
        f"None of netplan, NetworkManager and systemd-networkd can keep an address on {', '.join(netdevs)}.",
        "Run `systemctl enable --now systemd-networkd`, or give the ports addresses yourself.",
    )


def _configured(host: Host) -> set[str]:
    rows = map(str.split, host.run(["networkctl", "--no-legend", "--full", "list"]).stdout.splitlines())
    return {row[1] for row in rows if row[-1:] == ["configured"]}


def reload_networkd(host: Host, ours: Collection[str]) -> None:
    """It also redoes other interfaces whose files netplan has merely rewritten, and drops what they lack."""
    others = _configured(host).difference(ours)
    with preserve.addresses_and_routes(host, sorted(others), ipv6=True):
        host.run(["networkctl", "reload"])
        # It returns before it has begun.
        time.sleep(2)
        wait_for(lambda: others <= _configured(host), 30)


def _must(host: Host, *argv: str) -> None:
    host.must(argv, doing=f"run {' '.join(argv[:3])}", remedy="Read the host's log: journalctl -b")


def _profile(netdev: str, given: Assignment) -> str:
    return f"""\
# {MANAGED}
[connection]
id=meshfleet-{netdev}
uuid={uuid.uuid5(uuid.NAMESPACE_OID, f"meshfleet-{netdev}")}
type=ethernet
interface-name={netdev}

[ethernet]
mtu={given.mtu}

[ipv4]
method=manual
address1={given.ipv4}

[ipv6]
method=disabled
"""


def _network(netdev: str, given: Assignment) -> str:
    return f"""\
# {MANAGED}
[Match]
Name={netdev}

[Link]
MTUBytes={given.mtu}
RequiredForOnline=no

[Network]
Address={given.ipv4}
LinkLocalAddressing=no
ConfigureWithoutCarrier=yes
"""
