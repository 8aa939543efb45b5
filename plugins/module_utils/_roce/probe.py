"""Finding out who is at the far end of each cable, with link-local ARP probes that need no address.

A detached process sends and listens between two module calls, so hosts need not run at the same moment.
"""

from __future__ import annotations

import contextlib
import json
import os
import select
import socket
import struct
import time

from .._host.host import Host, wait_for
from .contract import Probed
from .sysfs import Port, number

CONTROL = "/run/meshfleet-roce-probe"
ARP = 0x0806
# Reserved by RFC 3927, so nobody answers.
TARGET = socket.inet_aton("169.254.0.77")
TARGET_AT = slice(38, 42)
INTERVAL_SECONDS, LIFETIME_SECONDS = 0.2, 600
MOST_HEARD = 2048


def start(host: Host, ports: list[Port], *, enable: bool) -> list[str]:
    """Returns the ports that were off, and are on until the probe ends."""
    stop(host)
    control = socket.socket(socket.AF_UNIX)
    control.bind(str(host.path(CONTROL)))
    host.path(CONTROL).chmod(0o600)
    control.listen()
    raised = [port.netdev for port in ports if enable and not port.enabled]
    _switch(host, raised, "up")
    wires = {}
    for port in ports:
        wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW | socket.SOCK_NONBLOCK)
        wire.bind((port.netdev, ARP))
        wires[wire] = port
    if os.fork() == 0:
        try:
            os.setsid()
            # Ansible waits for whoever holds its pipes.
            for descriptor in range(3):
                os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
            _serve(host, control, wires, raised)
        finally:
            os._exit(0)
    return raised


def listen(
    host: Host, ports: list[Port], *, least: float, most: float, await_links: bool
) -> dict[str, Probed]:
    def complete() -> bool:
        found = _ask(host, b"peek")
        awaited = (port for port in ports if await_links or port.has_link)
        return all(port.netdev in found and found[port.netdev].heard for port in awaited)

    time.sleep(least)
    wait_for(complete, most - least)
    return _ask(host, b"peek")


def stop(host: Host) -> None:
    _ask(host, b"stop")
    host.path(CONTROL).unlink(missing_ok=True)


def _ask(host: Host, request: bytes) -> dict[str, Probed]:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(30)
        try:
            connection.connect(str(host.path(CONTROL)))
        except (FileNotFoundError, ConnectionRefusedError):
            return {}
        connection.sendall(request)
        answer = json.loads(connection.makefile("rb").read() or "{}")
    return {netdev: Probed(**found) for netdev, found in answer.items()}


def _switch(host: Host, netdevs: list[str], state: str) -> None:
    for netdev in netdevs:
        host.run(["ip", "link", "set", "dev", netdev, state])


def _frame(mac: bytes) -> bytes:
    request = struct.pack("!HHBBH6s4s6s4s", 1, 0x0800, 6, 4, 1, mac, bytes(4), bytes(6), TARGET)
    return struct.pack("!6s6sH", b"\xff" * 6, mac, ARP) + request


def _carrier_changes(port: Port) -> int:
    return number(port.net("carrier_changes")) or 0


def _serve(host: Host, control: socket.socket, wires: dict[socket.socket, Port], raised: list[str]) -> None:
    heard: dict[Port, set[str]] = {port: set() for port in wires.values()}
    changes_at_start = {port: _carrier_changes(port) for port in heard}
    end, next_round = time.monotonic() + LIFETIME_SECONDS, 0.0
    while time.monotonic() < end:
        if time.monotonic() >= next_round:
            next_round = time.monotonic() + INTERVAL_SECONDS
            for wire in wires:
                with contextlib.suppress(OSError):
                    wire.send(_frame(wire.getsockname()[4]))
        ready = select.select([*wires, control], [], [], INTERVAL_SECONDS)[0]
        for wire in wires.keys() & ready:
            with contextlib.suppress(OSError):
                frame = wire.recv(128)
                if frame[TARGET_AT] == TARGET and len(heard[wires[wire]]) < MOST_HEARD:
                    heard[wires[wire]].add(frame[6:12].hex(":"))
        if control in ready:
            client = control.accept()[0]
            if client.recv(4) == b"stop":
                # It stays open until this process ends, and so the caller waits for that.
                break
            found = {
                port.netdev: {"heard": sorted(macs), "flaps": _carrier_changes(port) - changes_at_start[port]}
                for port, macs in heard.items()
            }
            with client, contextlib.suppress(OSError):
                client.sendall(json.dumps(found).encode())
    _switch(host, raised, "down")
    host.path(CONTROL).unlink(missing_ok=True)
