"""A host's addresses and sockets, and whether it reaches others."""

from __future__ import annotations

import errno
import ipaddress
import json
import socket
import sys
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from .host import Host
from .messages import Message

LISTENING, ESTABLISHED = "0A", "01"
LOOPBACK = "127.0.0.1"
# The tailnet's interface, which has an address only while the host is connected.
TAILNET = "tailscale0"


@dataclass(frozen=True)
class Address(Message):
    address: str
    interface: str
    # Whether a default route leaves through the interface.
    is_default: bool = False


@dataclass(frozen=True)
class Probe(Message):
    """A try at another host's port."""

    name: str
    address: str
    port: int
    # `closed` proves the path as well as `open` does: the far host answered.
    outcome: str = "unreachable"
    # The address that we reach it from.
    source: str | None = None


@dataclass(frozen=True)
class TcpSocket:
    address: str
    port: int
    remote_port: int
    uid: int


def ip_json(host: Host, *arguments: str) -> list[dict[str, Any]]:
    return list(json.loads(host.run(["ip", "-json", *arguments]).stdout or "[]"))


def addresses(host: Host) -> list[Address]:
    """The global IPv4 addresses."""
    default_interfaces = {route.get("dev") for route in ip_json(host, "-4", "route", "show", "default")}
    return [
        Address(entry["local"], link["ifname"], link["ifname"] in default_interfaces)
        for link in ip_json(host, "-4", "address", "show")
        for entry in link.get("addr_info", [])
        if entry.get("scope") == "global"
    ]


def tcp_sockets(host: Host, state: str) -> list[TcpSocket]:
    found = []
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        for fields in map(str.split, host.read(table).splitlines()[1:]):
            if fields[3] == state:
                (address, port), (_, remote_port) = fields[1].split(":"), fields[2].split(":")
                found.append(TcpSocket(_decode(address), int(port, 16), int(remote_port, 16), int(fields[7])))
    return found


def listening_ports(host: Host) -> set[int]:
    return {listener.port for listener in tcp_sockets(host, LISTENING)}


def _decode(text: str) -> str:
    """The kernel prints an address as 32-bit words in the machine's byte order."""
    words = (int(text[start : start + 8], 16) for start in range(0, len(text), 8))
    address = ipaddress.ip_address(b"".join(word.to_bytes(4, sys.byteorder) for word in words))
    return str(getattr(address, "ipv4_mapped", None) or address)


def port_ranges(ports: Iterable[int]) -> list[str]:
    runs: list[list[int]] = []
    for port in sorted(ports):
        if runs and runs[-1][1] == port - 1:
            runs[-1][1] = port
        else:
            runs.append([port, port])
    return [str(low) if low == high else f"{low}-{high}" for low, high in runs]


def port_numbers(ranges: Iterable[str]) -> set[int]:
    ends = (list(map(int, text.split("-"))) for text in ranges)
    return {port for both in ends for port in range(both[0], both[-1] + 1)}


def probe_all(targets: list[Probe], *, seconds: float) -> list[Probe]:
    with ThreadPoolExecutor(max_workers=64) as pool:
        return list(pool.map(lambda target: _probe(target, seconds), targets))


def _probe(target: Probe, seconds: float) -> Probe:
    deadline = time.monotonic() + seconds
    while True:
        with socket.socket() as connection:
            connection.settimeout(min(seconds, 3))
            code = connection.connect_ex((target.address, target.port))
        if code in (0, errno.ECONNREFUSED):
            source = _source_for(target.address, target.port)
            return replace(target, outcome="closed" if code else "open", source=source)
        if time.monotonic() >= deadline:
            return target
        # A new tailnet peer takes a moment to become known.
        time.sleep(0.5)


def _source_for(address: str, port: int) -> str:
    with socket.socket(type=socket.SOCK_DGRAM) as unsent:
        unsent.connect((address, port))
        return str(unsent.getsockname()[0])
