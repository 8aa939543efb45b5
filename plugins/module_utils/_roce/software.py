"""What the mesh installs on a host: tools and the marker."""

from __future__ import annotations

import hashlib
from pathlib import Path

from .._host import packages
from .._host.changes import holds
from .._host.host import NOT_FOUND, Host
from .._host.installs import Installs
from .._host.problem import Problem
from .._host.stages import Context
from .._host.systemd import Unit, reload_units
from . import layout, markers, mesh, prerequisites
from .contract import Desired
from .layout import MARKER_UNIT, READY_UNIT
from .users import Guard

SUBJECT = "roce"
MARKER_PREFIX = "marker-"
COMPILER = {
    "debian": ["gcc", "libc6-dev", "libibverbs-dev"],
    "fedora": ["gcc", "rdma-core-devel"],
    "arch": ["gcc", "rdma-core"],
}
TC_PACKAGE = {"debian": "iproute2", "fedora": "iproute-tc", "arch": "iproute2"}
COMPILE = ["cc", "-O2", "-Wall", "-Wextra", "-x", "c", "-"]
LIBRARIES = ["-libverbs", "-lmlx5"]


def install(context: Context, desired: Desired) -> None:
    host, changes, setup = context.host, context.changes, desired.setup
    if desired.mesh.rules and _lacks(host, "tc"):
        packages.install(host, changes, TC_PACKAGE[packages.family(host, wanted="tc")], subject=SUBJECT)
    changes.directory(host.path(layout.STATE))
    changes.directory(host.path(layout.SOFTWARE))
    if not desired.mesh.markers:
        return
    if _lacks(host, "ethtool"):
        packages.install(host, changes, "ethtool", subject=SUBJECT)
    prerequisites.require_marker(host, setup.marker)
    if not setup.marker:
        _build_marker(context, setup.marker_source)


def install_perftest(context: Context) -> None:
    """The mesh works without it, and not every distribution has it, so a failure is only a warning."""
    reported = len(context.changes.diffs)
    try:
        if _lacks(context.host, "ib_write_bw"):
            packages.install(context.host, context.changes, "perftest", subject=SUBJECT)
    except Problem as problem:
        del context.changes.diffs[reported:]
        context.warnings.append(f"verify.yml needs perftest. {problem}")


def set_marker(context: Context, guard: Guard, desired: Desired) -> None:
    """Point the markers' unit at a program. Those that run another one stop, to be started anew."""
    host, changes, setup = context.host, context.changes, desired.setup
    template = Unit(host, MARKER_UNIT.format("")).file
    build, text = None, None
    if desired.mesh.markers:
        build = None if setup.marker else _build_name(setup.marker_source)
        text = markers.unit_text(setup.marker or f"{layout.SOFTWARE}/{MARKER_PREFIX}{build}")
    is_current = holds(template, text) if text else not template.exists()
    if is_current:
        return
    for device in mesh.stored_plan(host).markers:
        markers.stop(host, changes, guard, device)
    if text:
        changes.file(template, text)
    else:
        changes.remove(template)
    _builds(host).remove_others(changes, build)
    if not changes.check_mode:
        reload_units(host)


def remove(context: Context) -> None:
    host, changes = context.host, context.changes
    Unit(host, READY_UNIT).remove(changes)
    for path in (layout.ENV_FILE, layout.SHELL_FILE, layout.SOFTWARE, layout.STATE):
        changes.remove(host.path(path))
    context.warnings.extend(packages.remove_ours(host, changes, subject=SUBJECT))


def _lacks(host: Host, program: str) -> bool:
    return host.run([program, "-V"]).status == NOT_FOUND


def _builds(host: Host) -> Installs:
    return Installs(host.path(layout.SOFTWARE), MARKER_PREFIX)


def _build_name(source: str) -> str:
    return hashlib.sha256(source.encode()).hexdigest()[:12]


def _build_marker(context: Context, source: str) -> None:
    host, changes, name = context.host, context.changes, _build_name(source)
    program = _builds(host).path(name)
    if program.exists() or not changes.note(program, "absent", "built"):
        return
    with _builds(host).building(name, what="the marker") as output:
        argv: list[str | Path] = [*COMPILE, "-o", output, *LIBRARIES]
        if not host.run(argv, stdin=source).ok:
            needed = COMPILER[packages.family(host, wanted="a C compiler with libibverbs")]
            packages.install_missing(host, changes, needed, subject=SUBJECT)
            remedy = "Install rdma-core's headers, or name a marker of your own in roce_mesh_marker."
            host.must(argv, stdin=source, doing="build the marker", remedy=remedy)
