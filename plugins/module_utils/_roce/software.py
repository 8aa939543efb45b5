"""What the mesh installs on a host: tools, the marker, the keeper and their units."""

from __future__ import annotations

import hashlib
import os
import sys
from pathlib import Path

from .._host import packages, zipapp
from .._host.changes import MANAGED, Changes, holds
from .._host.host import NOT_FOUND, Host
from .._host.problem import Problem
from .._host.systemd import Unit, is_running, reload_units
from . import keeper, layout, markers
from .layout import KEEPER_UNIT, MARKER_UNIT, READY_UNIT
from .users import Guard

SUBJECT = "roce"
COMPILER = {
    "debian": ["gcc", "libc6-dev", "libibverbs-dev"],
    "fedora": ["gcc", "rdma-core-devel"],
    "arch": ["gcc", "rdma-core"],
}
TC_PACKAGE = {"debian": "iproute2", "fedora": "iproute-tc", "arch": "iproute2"}
COMPILE = ["cc", "-O2", "-Wall", "-Wextra", "-x", "c", "-"]
LIBRARIES = ["-libverbs", "-lmlx5"]


def install(host: Host, changes: Changes, *, relays: bool, marker: dict[str, str] | None) -> list[str]:
    """`marker` has the user's `program`, or our `source`. Returns warnings."""
    if not is_running(host):
        raise Problem("The host does not run systemd, which restores the mesh.", "Take it out of the group.")
    if relays and _lacks(host, "tc"):
        packages.install(host, changes, TC_PACKAGE[packages.family(host, wanted="tc")], subject=SUBJECT)
    if marker and _lacks(host, "ethtool"):
        packages.install(host, changes, "ethtool", subject=SUBJECT)
    changes.directory(host.path(layout.STATE))
    changes.directory(host.path(layout.SOFTWARE))
    if marker and not marker.get("program"):
        _build(host, changes, marker["source"])
    elif marker and not os.access(host.path(marker["program"]), os.X_OK):
        raise Problem(
            f"roce_mesh_marker ({marker['program']}) is not a program on this host.",
            "Install it there, or leave the variable out to have ours built.",
        )
    _install_keeper(host, changes)
    return _install_perftest(host, changes)


def set_marker(host: Host, changes: Changes, guard: Guard, marker: dict[str, str] | None) -> None:
    """Point the markers' unit at a program. Those that run another one stop, to be started anew."""
    template = Unit(host, MARKER_UNIT.format("")).file
    program = marker and (marker.get("program") or _built_marker(marker["source"]))
    text = markers.unit_text(program) if program else None
    if holds(template, text) if text else not template.exists():
        return
    for device in layout.load(host, layout.PLAN).get("markers", []):
        markers.stop(host, changes, guard, device)
    if text:
        changes.file(template, text)
    else:
        changes.remove(template)
    for built in host.path(layout.SOFTWARE).glob("marker-*"):
        if built != host.path(program or ""):
            changes.remove(built)
    if not changes.check_mode:
        reload_units(host)


def stop_keeper(host: Host, changes: Changes) -> None:
    Unit(host, KEEPER_UNIT).remove(changes)


def remove(host: Host, changes: Changes) -> list[str]:
    Unit(host, READY_UNIT).remove(changes)
    for path in (layout.ENV_FILE, layout.SHELL_FILE, layout.SOFTWARE, layout.STATE):
        changes.remove(host.path(path))
    return packages.remove_ours(host, changes, subject=SUBJECT)


def _lacks(host: Host, program: str) -> bool:
    return host.run([program, "-V"]).status == NOT_FOUND


def _install_perftest(host: Host, changes: Changes) -> list[str]:
    reported = len(changes.diffs)
    try:
        if _lacks(host, "ib_write_bw"):
            packages.install(host, changes, "perftest", subject=SUBJECT)
    except Problem as problem:
        # The mesh works without it, and not every distribution has it.
        del changes.diffs[reported:]
        return [f"verify.yml needs perftest. {problem}"]
    return []


def _built_marker(source: str) -> str:
    return f"{layout.SOFTWARE}/marker-{hashlib.sha256(source.encode()).hexdigest()[:12]}"


def _build(host: Host, changes: Changes, source: str) -> None:
    program = host.path(_built_marker(source))
    if program.exists() or not changes.note(program, "absent", "built"):
        return
    scratch = program.with_name("building")
    argv: list[str | Path] = [*COMPILE, "-o", scratch, *LIBRARIES]
    if not host.run(argv, stdin=source).ok:
        needed = COMPILER[packages.family(host, wanted="a C compiler with libibverbs")]
        packages.install_missing(host, changes, needed, subject=SUBJECT)
        remedy = "Install rdma-core's headers, or name a marker of your own in roce_mesh_marker."
        host.must(argv, stdin=source, doing="build the marker", remedy=remedy)
    scratch.replace(program)


def _install_keeper(host: Host, changes: Changes) -> None:
    service, ready = Unit(host, KEEPER_UNIT), Unit(host, READY_UNIT)
    command = f'"{sys.executable}" -I {layout.KEEPER}'
    files: dict[Path, str | bytes] = {
        host.path(layout.KEEPER): zipapp.build(keeper),
        service.file: _keeper_unit(command),
        ready.file: _ready_unit(command),
    }
    if not all(holds(path, content) for path, content in files.items()):
        # Routes, rules and markers do not depend on the keeper's running.
        service.ensure_stopped(changes)
    for path, content in files.items():
        changes.file(path, content)
    service.ensure_running(changes)


def _keeper_unit(command: str) -> str:
    return f"""\
# {MANAGED}
[Unit]
Description=meshfleet RoCE mesh keeper
After=network.target
StartLimitIntervalSec=0

[Service]
ExecStart={command} serve
Restart=always
RestartSec=3

[Install]
WantedBy=multi-user.target
"""


def _ready_unit(command: str) -> str:
    # It does not remain active: each start of a dependent service checks anew, and none is stopped with it.
    return f"""\
# {MANAGED}
[Unit]
Description=meshfleet RoCE mesh is ready
Wants={KEEPER_UNIT}
After={KEEPER_UNIT}

[Service]
Type=oneshot
ExecStart={command} ready
TimeoutStartSec=infinity
"""
