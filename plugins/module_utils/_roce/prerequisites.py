"""What a host must have for a fabric. All is checked before the first change."""

from __future__ import annotations

import mmap
import os
import re
from collections.abc import Callable

from .._host.host import NOT_FOUND, Host
from .._host.problem import Problem
from . import service
from .contract import NCCL_PATCH_MARK, HostFacts, Obstacles, Setup

TC_MODULES = ("sch_ingress", "cls_flower", "act_pedit", "act_mirred")
# devlink does not list the modes that a driver takes. An older kernel may have a newer driver, whose
# symbols then show it.
HMFS_KERNEL, HMFS_SYMBOL = (6, 14), "mlx5_fs_cmd_get_hws_cmds"
WITHOUT_RELAYS = "Or set roce_mesh_relays: false; NCCL needs no relays."


def obstacles(host: Host, setup: Setup, facts: HostFacts) -> Obstacles:
    return Obstacles(
        always=_failing(lambda: service.require_systemd(host), lambda: is_patched(host, setup.nccl_library)),
        relays=_failing(lambda: _require_tc(host)),
        offload=_failing(lambda: _require_hmfs(host, facts), lambda: require_marker(host, setup.marker)),
    )


def is_patched(host: Host, library: str | None) -> bool | None:
    if not library:
        return None
    try:
        with (
            host.path(library).open("rb") as file,
            mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content,
        ):
            return content.find(NCCL_PATCH_MARK.encode()) >= 0
    except (OSError, ValueError) as error:
        raise Problem(
            f"Could not read roce_mesh_nccl_library ({library}): {error}.",
            "Name the libnccl.so file as the host sees it, not as a container does.",
        ) from None


def require_marker(host: Host, marker: str | None) -> None:
    if marker and not os.access(host.path(marker), os.X_OK):
        raise Problem(
            f"roce_mesh_marker ({marker}) is not a program on this host.",
            "Install it there, or leave the variable out to have ours built.",
        )


def _failing(*checks: Callable[[], object]) -> list[Problem]:
    problems = []
    for check in checks:
        try:
            check()
        except Problem as problem:
            problems.append(problem)
    return problems


def _require_tc(host: Host) -> None:
    unloaded = [name for name in TC_MODULES if not host.path(f"/sys/module/{name}").exists()]
    if not unloaded:
        return
    done = host.run(["modprobe", "--dry-run", "--all", *unloaded])
    lacking = [name for name in unloaded if name in done.stderr]
    if lacking and done.status not in (0, NOT_FOUND):
        raise Problem(
            f"Linux {_release(host)} lacks the modules {', '.join(lacking)}, which relays need.",
            f"Install the kernel's extra modules, or reboot if it was updated. {WITHOUT_RELAYS}",
        )


def _require_hmfs(host: Host, facts: HostFacts) -> None:
    modes = {port.steering_mode for port in facts.ports.values()} - {None}
    version = tuple(map(int, re.findall(r"\d+", _release(host))[:2]))
    if not modes or "hmfs" in modes or not version or version >= HMFS_KERNEL:
        return
    if HMFS_SYMBOL not in host.read("/proc/kallsyms"):
        raise Problem(
            f"The card's driver in Linux {_release(host)} has no steering mode hmfs, which relays need.",
            "Update the host to Linux 6.14 or later, and reboot. On a Spark: sudo apt update && "
            f"sudo apt dist-upgrade. {WITHOUT_RELAYS}",
        )


def _release(host: Host) -> str:
    return host.read("/proc/sys/kernel/osrelease")
