"""Marker processes, one systemd unit for each device. A marker's rule lives only as long as it does."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .._host.changes import MANAGED, Changes
from .._host.host import Host, read_text, wait_for
from .._host.problem import Problem
from .._host.systemd import Unit
from . import users
from .layout import MARKER_UNIT, RUNTIME
from .users import Guard

LEDGER = "marker"
ATTACH_SECONDS = 20


def arguments(device: str) -> list[str]:
    rewrite = ["--source-port", "65535", "--replacement-ethertype", "0x88b5"]
    return ["--device", device, *rewrite, "--attach", "--managed"]


def unit(host: Host, device: str) -> Unit:
    return Unit(host, MARKER_UNIT.format(device))


def unit_text(program: str) -> str:
    return f"""\
# {MANAGED}
[Unit]
Description=meshfleet RoCE marker on %i
StartLimitIntervalSec=0

[Service]
Type=exec
ExecStart="{program.replace("%", "%%")}" {" ".join(arguments("%i"))}
StandardOutput=truncate:{_output("%i")}
StandardError=journal
Restart=always
RestartSec=2
# A marker that is killed before it has cleaned up can leave the port slow.
TimeoutStopSec=120
LimitMEMLOCK=infinity
NoNewPrivileges=yes
ProtectSystem=full
"""


def converge(
    host: Host, changes: Changes, guard: Guard, devices: Sequence[str], *, present: Sequence[str]
) -> None:
    """Of the planned `devices`, those `present` get a working marker. No other device keeps one."""
    for device in set(changes.ledger.names(LEDGER)) - set(devices):
        stop(host, changes, guard, device)
        changes.ledger.forget(LEDGER, device)
    for device in present:
        # One that holds no rule has nothing to lose, so RDMA's users need not be asked.
        if not is_attached(host, device) and changes.note(f"marker on {device}", "not attached", "attached"):
            changes.ledger.record(LEDGER, device)
            _start(host, device)


def stop(host: Host, changes: Changes, guard: Guard, device: str) -> None:
    if is_attached(host, device):
        guard.mesh_is_idle(f"stop the marker on {device}")
    unit(host, device).ensure_stopped(changes)


def is_attached(host: Host, device: str) -> bool:
    """After a driver reload the unit stays active, while its process holds a device that is gone."""
    nodes = {node for node, name in users.device_nodes(host).items() if name == device}
    return bool(re.search(r'"attached"\s*:\s*true', host.read(_output(device)))) and any(
        MARKER_UNIT.format(device) in read_text(process / "cgroup") and users.open_files(process) & nodes
        for process in users.processes(host)
    )


def _start(host: Host, device: str) -> None:
    marker = unit(host, device)
    host.path(_output(device)).unlink(missing_ok=True)
    restarted = host.run(["systemctl", "restart", marker.name], timeout=150)
    if not (restarted.ok and wait_for(lambda: is_attached(host, device), ATTACH_SECONDS)):
        # systemd logs six lines for each restart, which must not crowd out the marker's own.
        said = host.run(["journalctl", "--unit", marker.name, "--lines=20", "--output=cat"]).stdout
        log = "\n".join(dict.fromkeys(said.splitlines()))
        marker.control("stop")
        raise Problem(
            f"The marker on {device} did not attach:\n{log}",
            "It needs a ConnectX card whose firmware can rewrite RDMA headers. "
            "To mark on the CPU instead, set roce_mesh_offload: false.",
        )


def _output(device: str) -> str:
    return f"{RUNTIME}/marker-{device}.json"
