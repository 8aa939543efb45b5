"""Waiting until the share can go from a host without harm to anyone's work."""

from __future__ import annotations

import contextlib
from pathlib import Path

from .._host import accounts, idle, processes
from .._host.host import read_text
from .._host.stages import Context
from .._ray import published as ray
from .._ray import published_work
from . import layout
from .contract import Idle
from .published import VARIABLE

MOST_NAMED = 10


def wait(context: Context, request: Idle) -> None:
    def obstacle() -> str | None:
        if request.here and (found := users(layout.MOUNT_POINT)):
            return f"These still use it: {', '.join(found[:MOST_NAMED])}."
        return published_work.running(context) if request.in_cluster else None

    idle.wait(obstacle, service="The shared folder", role="storage", timeout=request.timeout)


def users(mount_point: str) -> list[str]:
    """Processes that have something open in it, or that were told of it and may open something next."""
    told, rays = processes.values_of(VARIABLE), accounts.user_id(ray.USER)
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            # All of Ray's are told, busy or not, so its head is asked instead.
            was_told = int(process.name) in told and process.stat().st_uid != rays
            if was_told or _holds(process, mount_point):
                found.append(f"{read_text(process / 'comm')} (process {process.name})")
    return found


def _holds(process: Path, mount_point: str) -> bool:
    for link in (process / "cwd", process / "exe", *(process / "fd").iterdir()):
        # The kernel knows the name without asking the server.
        with contextlib.suppress(OSError):
            if link.readlink().is_relative_to(mount_point):
                return True
    return False
