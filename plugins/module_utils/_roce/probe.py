"""Finding out who is at the far end of each cable, with link-local ARP probes that need no address.

A detached process sends and listens between two module calls, so hosts need not run at the same moment.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import select
import socket
import struct
import time
from collections import Counter
from dataclasses import asdict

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
# Frames that test the size have an EtherType for experiments, since a switch may filter padded ARP.
SIZED, HEADER_BYTES = 0x88B6, 14
# Tried in turn with the port's MTU. A size counts as the largest once it has come this often.
SIZES, REPEATS = (4200, 1500, 576), 3


def start(host: Host, ports: list[Port], *, enable: bool, sizes: bool = False) -> list[str]:
    """Returns the ports that were off, and are on until the probe ends."""
    stop(host)
    control = socket.socket(socket.AF_UNIX)
    control.bind(str(host.path(CONTROL)))
    host.path(CONTROL).chmod(0o600)
    control.listen()
    raised = [port.netdev for port in ports if enable and not port.enabled]
    _switch(host, raised, "up")
    wires = {}
    for port, protocol in itertools.product(ports, (ARP, SIZED) if sizes else (ARP,)):
        wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW | socket.SOCK_NONBLOCK)
        wire.bind((port.netdev, protocol))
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


def _frame(wire: socket.socket, port: Port, turn: int) -> bytes:
    _, protocol, _, _, mac = wire.getsockname()
    header = struct.pack("!6s6sH", b"\xff" * 6, mac, protocol)
    if protocol == ARP:
        return header + struct.pack("!HHBBH6s4s6s4s", 1, 0x0800, 6, 4, 1, mac, bytes(4), bytes(6), TARGET)
    mtu = number(port.net("mtu")) or 0
    sizes = [mtu, *(size for size in SIZES if size < mtu)]
    return header + bytes(sizes[turn % len(sizes)])


class Listener:
    """What one port has heard."""

    def __init__(self, port: Port) -> None:
        self.port, self.changes_at_start = port, _carrier_changes(port)
        self.heard: set[str] = set()
        self.sizes: dict[str, Counter[int]] = {}

    def take(self, frame: bytes) -> None:
        mac = frame[6:12].hex(":")
        if int.from_bytes(frame[12:HEADER_BYTES], "big") == SIZED:
            if mac in self.heard:
                self.sizes.setdefault(mac, Counter())[len(frame) - HEADER_BYTES] += 1
        elif frame[TARGET_AT] == TARGET and len(self.heard) < MOST_HEARD:
            self.heard.add(mac)

    def result(self) -> Probed:
        largest = {mac: max(sizes) for mac, sizes in self.sizes.items() if max(sizes.values()) >= REPEATS}
        return Probed(sorted(self.heard), _carrier_changes(self.port) - self.changes_at_start, largest)


def _carrier_changes(port: Port) -> int:
    return number(port.net("carrier_changes")) or 0


def _serve(host: Host, control: socket.socket, wires: dict[socket.socket, Port], raised: list[str]) -> None:
    listeners = {port: Listener(port) for port in wires.values()}
    end, next_round, turn = time.monotonic() + LIFETIME_SECONDS, 0.0, 0
    while time.monotonic() < end:
        if time.monotonic() >= next_round:
            next_round, turn = time.monotonic() + INTERVAL_SECONDS, turn + 1
            for wire, port in wires.items():
                with contextlib.suppress(OSError):
                    wire.send(_frame(wire, port, turn))
        ready = select.select([*wires, control], [], [], INTERVAL_SECONDS)[0]
        for wire in wires.keys() & ready:
            with contextlib.suppress(OSError):
                listeners[wires[wire]].take(wire.recv(1 << 14))
        if control in ready:
            client = control.accept()[0]
            if client.recv(4) == b"stop":
                # It stays open until this process ends, and so the caller waits for that.
                break
            found = {port.netdev: asdict(listener.result()) for port, listener in listeners.items()}
            with client, contextlib.suppress(OSError):
                client.sendall(json.dumps(found).encode())
    _switch(host, raised, "down")
    host.path(CONTROL).unlink(missing_ok=True)
