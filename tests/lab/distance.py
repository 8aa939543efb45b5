"""Putting a lab host far away. The kernel may have no netem, so a process holds its frames for a while.

python -m tests.lab.distance LINK LINK SECONDS
"""

import collections
import contextlib
import select
import socket
import sys
import time

from .layout import STATE
from .shell import run, spawn

EVERY_PROTOCOL, SOL_PACKET, PACKET_VNET_HDR, SO_RCVBUFFORCE = 3, 263, 15, 33


def move_away(host, *, one_way_seconds):
    links = (
        f"link set {host} nomaster\nlink add far up type veth peer far-lan\nlink set far-lan up master lan\n"
    )
    run("ip", "-batch", "-", input=links)
    return spawn(
        STATE / "distance.log", sys.executable, "-m", "tests.lab.distance", host, "far", one_way_seconds
    )


def _tap(link):
    tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(EVERY_PROTOCOL))
    # The header carries a frame's unfinished checksum and segmentation across.
    tap.setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)
    tap.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 32 << 20)
    tap.bind((link, EVERY_PROTOCOL))
    return tap


def _relay(one, other, seconds):
    across, held = {one: other, other: one}, collections.deque()
    while True:
        for tap in select.select(
            list(across), [], [], max(0, held[0][0] - time.monotonic()) if held else None
        )[0]:
            frame, (_, _, kind, *_) = tap.recvfrom(1 << 17)
            if kind != socket.PACKET_OUTGOING:
                held.append((time.monotonic() + seconds, across[tap], frame))
        while held and held[0][0] <= time.monotonic():
            _, tap, frame = held.popleft()
            with contextlib.suppress(OSError):
                tap.send(frame)


if __name__ == "__main__":
    _relay(_tap(sys.argv[1]), _tap(sys.argv[2]), float(sys.argv[3]))
