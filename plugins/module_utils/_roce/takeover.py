"""Setting the user's network files aside, and putting them back. A rename keeps bytes, mode and owner."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from .._host.changes import Changes
from .._host.host import Host
from .._host.problem import Problem
from .._host.stored import write_atomically
from . import managers, netplan

# The ports that each file configures.
Files = Mapping[str, list[str]]


def ports(files: Files) -> list[str]:
    return sorted({netdev for own in files.values() for netdev in own})


def in_place(host: Host, files: Files) -> Files:
    return {file: own for file, own in files.items() if os.path.lexists(host.path(file))}


def aside(file: str) -> str:
    """No network manager reads a hidden file with this ending."""
    path = Path(file)
    return str(path.with_name(f".{path.name}.meshfleet-set-aside"))


def refuse_clashes(host: Host, files: Files) -> None:
    """The vendor's script may have run again. Neither version is ours to lose."""
    for file in in_place(host, files):
        earlier = host.path(aside(file))
        if earlier.exists() and earlier.read_bytes() != host.path(file).read_bytes():
            raise Problem(
                f"{file} was written anew, and differs from the one that was set aside as {aside(file)}.",
                "Delete the one that you do not want back, and run this again.",
            )


def set_aside(host: Host, changes: Changes, files: Files) -> None:
    moving = in_place(host, files)
    for file in moving:
        changes.note(file, "in use", f"set aside as {aside(file)}")
    if not moving or changes.check_mode:
        return
    rendered = netplan.rendered_from(host, moving)
    for file in rendered:
        host.path(file).unlink(missing_ok=True)
    for file in moving:
        host.path(file).replace(host.path(aside(file)))
    _tell_daemons(host, [*moving, *rendered], ports(moving))


def put_back(host: Host, changes: Changes, files: Files) -> None:
    moving = {file: own for file, own in files.items() if os.path.lexists(host.path(aside(file)))}
    for file in moving:
        changes.note(file, f"set aside as {aside(file)}", "in use")
    if not moving or changes.check_mode:
        return
    for file in moving:
        host.path(aside(file)).replace(host.path(file))
    rendered = netplan.rendered_from(host, moving)
    for file, (content, access) in rendered.items():
        host.path(file).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(host.path(file), content, access)
    _tell_daemons(host, [*moving, *rendered], ports(moving))


def _tell_daemons(host: Host, files: list[str], netdevs: list[str]) -> None:
    """That these files have come or gone. A daemon that is not running reads them when it starts."""
    if any(managers.NETWORKS in file for file in files):
        managers.reload_networkd(host, netdevs)
        host.run(["networkctl", "reconfigure", *netdevs])
    if profiles := [file for file in files if managers.PROFILES in file]:
        host.run(["nmcli", "connection", "load", *profiles])
        for file in profiles:
            if host.path(file).exists():
                host.run(["nmcli", "--wait", "0", "connection", "up", "filename", file])
