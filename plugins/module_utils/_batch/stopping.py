"""Ending the processes of points on this host."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
from collections.abc import Collection, Iterable
from pathlib import Path

from .._host import processes
from .._host.host import wait_for
from .._host.problem import Problem
from .point_folder import PointFolder

# Slurm allows 30 s between its two signals.
GRACE_SECONDS = 25
FOLDER_VARIABLE = "MESHFLEET_FOLDER"


def interrupt(points: Iterable[PointFolder]) -> list[PointFolder]:
    """Have each point's supervisor end it. Return the points that have none here."""
    unsupervised = []
    for point in points:
        if group := _supervisor(point):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(group, signal.SIGTERM)
        else:
            unsupervised.append(point)
    return unsupervised


def strays(points: Collection[PointFolder]) -> list[int]:
    """The processes of points whose supervisor was killed. They are known by what they have inherited."""
    folders = {os.path.realpath(point.path) for point in points}
    found = processes.values_of(FOLDER_VARIABLE) if points else {}
    return [pid for pid, path in found.items() if pid != os.getpid() and os.path.realpath(path) in folders]


def end_strays(points: Collection[PointFolder]) -> None:
    if not (found := strays(points)):
        return
    processes.signal_each(found, signal.SIGTERM, signal.SIGCONT)
    wait_for(lambda: not strays(points), GRACE_SECONDS, 0.05)

    def kill() -> bool:
        processes.signal_each(left := strays(points), signal.SIGKILL)
        return not left

    if not wait_for(kill, GRACE_SECONDS, 0.05):
        raise Problem(
            f"Processes of an interrupted point cannot be killed: {' '.join(map(str, strays(points)))}.",
            "They may be stuck in a driver or a file system. Mend that, or reboot the host.",
        )


def _supervisor(point: PointFolder) -> int | None:
    start = point.start()
    if start.host == socket.gethostname() and start.process_group and point.locks.is_held(point.name):
        # It may have gone on to another point, or the marker may have been copied with the folder.
        with contextlib.suppress(OSError):
            if Path(f"/proc/{start.process_group}/cwd").samefile(point.path):
                return int(start.process_group)
    return None
