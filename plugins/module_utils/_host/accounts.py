"""The unprivileged users that run our services, and their way to the GPUs."""

from __future__ import annotations

import grp
import os
import pwd
import stat
from pathlib import Path

from .changes import Changes
from .host import Host

GPU_DEVICES = ("kfd", "dri/renderD*", "nvidia[0-9]*", "nvidiactl", "nvidia-uvm")
# Taken whether or not a device shows yet, so that a driver loaded late changes nothing.
GPU_GROUPS = {"render", "video"}


def ids(name: str) -> tuple[int, int] | None:
    try:
        entry = pwd.getpwnam(name)
    except KeyError:
        return None
    return entry.pw_uid, entry.pw_gid


def user_id(name: str) -> int | None:
    found = ids(name)
    return found[0] if found else None


def group_id(name: str) -> int:
    """Of the user's own group. In check mode the user may not exist yet, and then it is root's."""
    return (ids(name) or (0, 0))[1]


def login_user() -> str:
    elevated_from = os.environ.get("SUDO_USER") or os.environ.get("DOAS_USER")
    return elevated_from if elevated_from and os.geteuid() == 0 else pwd.getpwuid(os.geteuid()).pw_name


def create(host: Host, changes: Changes, name: str, home: Path) -> None:
    if not ids(name) and changes.note(f"user {name}", "absent", "present"):
        changes.ledger.record("user", name)
        options = ["--system", "--user-group", "--no-create-home", "--shell=/bin/false"]
        host.must(
            ["useradd", *options, f"--home-dir={home}", name],
            doing=f"add the user {name}",
            remedy="Correct what useradd names.",
        )


def remove(host: Host, changes: Changes, name: str) -> None:
    if name in changes.ledger.names("user"):
        if ids(name) and changes.note(f"user {name}", "present", "absent"):
            host.must(["userdel", name], doing=f"delete the user {name}", remedy="End its processes.")
            # Only some distributions delete the group with the user.
            host.run(["groupdel", name])
        changes.ledger.forget("user", name)


def hand_over(host: Host, changes: Changes, folder: Path, owner: tuple[int, int]) -> None:
    """A service's files pass to the login user at teardown, and back to it when it returns."""
    found = folder.lstat().st_uid
    if found != owner[0] and changes.note(folder, f"owner {found}", f"owner {owner[0]}"):
        host.must(
            ["chown", "--recursive", "--no-dereference", f"--from={found}", "{}:{}".format(*owner), folder],
            doing=f"change the owner of {folder}",
            remedy="Correct what chown names.",
            timeout=None,
        )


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
