"""The unprivileged user that runs Ray, and who else may use the cluster."""

from __future__ import annotations

import grp
import os
import pwd
import stat
from pathlib import Path

from .._host.changes import Changes
from .._host.host import Host
from .._host.problem import Problem
from .layout import Layout

USER = "meshfleet-ray"
GPU_DEVICES = ("kfd", "dri/renderD*", "nvidia[0-9]*", "nvidiactl", "nvidia-uvm")
# Taken whether or not a device shows yet, so that a driver loaded late changes nothing.
GPU_GROUPS = {"render", "video"}


def ids(name: str) -> tuple[int, int] | None:
    try:
        entry = pwd.getpwnam(name)
    except KeyError:
        return None
    return entry.pw_uid, entry.pw_gid


def login_user() -> str:
    elevated_from = os.environ.get("SUDO_USER") or os.environ.get("DOAS_USER")
    return elevated_from if elevated_from and os.geteuid() == 0 else pwd.getpwuid(os.geteuid()).pw_name


def reader_ids(users: list[str]) -> tuple[int, ...]:
    """The login user comes first."""
    found = {name: ids(name) for name in [login_user(), *users]}
    if unknown := [name for name, entry in found.items() if not entry]:
        raise Problem(
            f"ray_users names {unknown}, who have no account here.", "Correct ray_users for this host."
        )
    return tuple(sorted({entry[0] for entry in found.values() if entry and entry[0] != 0}))


def create(host: Host, changes: Changes, layout: Layout) -> None:
    if not ids(USER) and changes.note(f"user {USER}", "absent", "present"):
        changes.ledger.record("user", USER)
        options = ["--system", "--user-group", "--no-create-home", "--shell=/bin/false"]
        host.must(
            ["useradd", *options, f"--home-dir={layout.work}", USER],
            doing=f"add the user {USER}",
            remedy="Correct what useradd names.",
        )


def remove(host: Host, changes: Changes) -> None:
    if USER in changes.ledger.names("user"):
        if ids(USER) and changes.note(f"user {USER}", "present", "absent"):
            host.must(["userdel", USER], doing=f"delete the user {USER}", remedy="End its processes.")
            # Only some distributions delete the group with the user.
            host.run(["groupdel", USER])
        changes.ledger.forget("user", USER)


def gpu_groups(host: Host) -> list[str]:
    owners = {device.stat().st_gid for device in _gpu_devices(host)} - {0}
    return sorted(
        {group.gr_name for group in grp.getgrall() if group.gr_gid in owners or group.gr_name in GPU_GROUPS}
    )


def closed_gpu_devices(host: Host) -> list[str]:
    """Devices that no group of ours would open."""

    def opens(status: os.stat_result) -> bool:
        return bool(status.st_mode & stat.S_IWOTH or (status.st_gid != 0 and status.st_mode & stat.S_IWGRP))

    return sorted(
        f"/{device.relative_to(host.root)}" for device in _gpu_devices(host) if not opens(device.stat())
    )


def _gpu_devices(host: Host) -> list[Path]:
    return [device for pattern in GPU_DEVICES for device in host.path("/dev").glob(pattern)]
