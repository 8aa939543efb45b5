"""A host's addresses and sockets, and whether it reaches others."""

from __future__ import annotations

import errno
import ipaddress
import json
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from .host import Host

LISTENING, ESTABLISHED = "0A", "01"


@dataclass(frozen=True)
class TcpSocket:
    address: str
    port: int
    remote_port: int
    uid: int


def ip_json(host: Host, *arguments: str) -> list[dict[str, Any]]:
    return list(json.loads(host.run(["ip", "-json", *arguments]).stdout or "[]"))


def addresses(host: Host) -> list[dict[str, Any]]:
    """Global IPv4 addresses, each with its interface and whether a default route leaves through that."""
    default_interfaces = {route.get("dev") for route in ip_json(host, "-4", "route", "show", "default")}
    return [
        {
            "address": entry["local"],
            "interface": link["ifname"],
            "default": link["ifname"] in default_interfaces,
        }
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


def probe_all(targets: list[dict[str, Any]], *, seconds: float) -> list[dict[str, Any]]:
    with ThreadPoolExecutor(max_workers=64) as pool:
        outcomes = pool.map(lambda target: probe(target["address"], target["port"], seconds), targets)
        return [{**target, **outcome} for target, outcome in zip(targets, outcomes)]


def probe(address: str, port: int, seconds: float) -> dict[str, Any]:
    """Try a port. `closed` proves the path as well as `open` does: the far host answered."""
    deadline = time.monotonic() + seconds
    while True:
        with socket.socket() as connection:
            connection.settimeout(min(seconds, 3))
            code = connection.connect_ex((address, port))
        if code in (0, errno.ECONNREFUSED):
            return {"outcome": "closed" if code else "open", "source": _source_for(address, port)}
        if time.monotonic() >= deadline:
            return {"outcome": "unreachable", "source": None}
        # A new tailnet peer takes a moment to become known.
        time.sleep(0.5)


def _source_for(address: str, port: int) -> str:
    with socket.socket(type=socket.SOCK_DGRAM) as unsent:
        unsent.connect((address, port))
        return str(unsent.getsockname()[0])
