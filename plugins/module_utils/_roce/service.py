"""The keeper as a service. Routes, rules and markers outlast it, so it may restart at any time."""

from __future__ import annotations

import sys

from .._host import systemd, zipapp
from .._host.changes import MANAGED
from .._host.host import Host, wait_for
from .._host.problem import Problem
from .._host.service import Files, Service
from .._host.stages import Context
from .._host.systemd import Unit
from . import keeper, layout
from .layout import KEEPER_UNIT, READY_UNIT

START_SECONDS = 90
# It does not remain active: each start of a dependent service checks anew, and none is stopped with it.
READY_TEXT = f"""\
# {MANAGED}
[Unit]
Description=meshfleet RoCE mesh is ready
Wants={KEEPER_UNIT}
After={KEEPER_UNIT}

[Service]
Type=oneshot
ExecStart={{command}} ready
TimeoutStartSec=infinity
"""


def of(context: Context) -> Service:
    return Service(context.changes, Unit(context.host, KEEPER_UNIT), context.host.path(layout.PREVIOUS))


def require_systemd(host: Host) -> None:
    if not systemd.is_running(host):
        raise Problem("The host does not run systemd, which restores the mesh.", "Take it out of the group.")


def converge(context: Context) -> None:
    host, command = context.host, f'"{sys.executable}" -I {layout.KEEPER}'
    unit_text = systemd.service_text(host, "meshfleet RoCE mesh keeper", f"{command} serve")
    files: Files = {
        host.path(layout.KEEPER): zipapp.build(keeper),
        Unit(host, KEEPER_UNIT).file: unit_text,
        Unit(host, READY_UNIT).file: READY_TEXT.format(command=command),
    }
    of(context).replace(files, is_up=lambda: wait_for(lambda: _has_started(host), START_SECONDS, interval=1))


def _has_started(host: Host) -> bool:
    """systemd calls a unit active as soon as it has forked, and also between its failures."""
    main_pid = host.run(["systemctl", "show", "--value", "--property=MainPID", KEEPER_UNIT]).stdout.strip()
    return bool(main_pid) and main_pid == host.read(layout.KEEPER_PID)
