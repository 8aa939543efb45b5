"""The kernel's NFS server. A host has only one, so it may be the user's too."""

from __future__ import annotations

from collections.abc import Iterator

from .._firewall import table
from .._host import network, systemd
from .._host.changes import MANAGED
from .._host.host import Host
from .._host.problem import Problem
from .._host.stages import Context
from .._host.systemd import Unit
from . import data, exports, layout, node, software
from .node import Export

CHAIN = "storage"
# The ledger's kind for a server that was off until we started it.
STARTED = "storage_unit"
SETTINGS = "/etc/nfs.conf.d/meshfleet.conf"
SETTINGS_TEXT = f"# {MANAGED}\n# NFSv4 needs one port, which the firewall guards.\n[nfsd]\nvers2=n\nvers3=n\n"
# The server's unit would start these, which only NFSv3 needs.
MASKED = (*software.RPCBIND_UNITS, "rpc-statd.service")


def serve(context: Context, export: Export) -> None:
    host, changes, unit = context.host, context.changes, Unit(context.host, layout.SERVER_UNIT)
    changes.directory(host.path(layout.STATE))
    owner = data.provide(context, export)
    node.store(context, layout.EXPORT_PLAN, export)
    state = unit.state()
    if not (state.active or state.enabled):
        changes.ledger.record(STARTED, unit.name)
    # Before the packages, which start the server at once.
    if _is_ours_alone(context):
        _confine(context, export)
    else:
        _leave_to_the_user(context)
    flags = exports.options(host, export.folder, owner)
    is_edited = exports.write(context, export, flags)
    software.install_server(context)
    unit.ensure_running(changes)
    exports.load(context, export, flags, is_edited=is_edited)


def remove(context: Context, path: str | None) -> None:
    host, changes = context.host, context.changes
    exports.remove(context)
    if _is_ours_alone(context):
        Unit(host, layout.SERVER_UNIT).disable(changes)
        _release(context)
    elif node.stored_export(host):
        _leave_to_the_user(context)
    data.release(context, node.stored_export(host), path)


def problems(host: Host, export: Export) -> Iterator[Problem]:
    theirs, state = exports.others(host), Unit(host, layout.SERVER_UNIT).state()
    elsewhere = "Serve from another host, or share a folder yourself and set storage_existing: true."
    if theirs and not (state.active and state.enabled) and not node.stored_export(host):
        yield Problem(
            f"{layout.SERVER_UNIT} is stopped or disabled, and would export your {theirs[0].folder} too.",
            f"Remove that export, or run: sudo systemctl enable --now {layout.SERVER_UNIT}",
        )
    if not state.active and layout.PORT in network.listening_ports(host):
        yield Problem(f"Another NFS server listens on port {layout.PORT}.", elsewhere)
    for line in theirs:
        if line.folder == export.folder:
            yield Problem(f"You already export {line.folder}.", elsewhere)
        elif line.is_root:
            yield Problem(f"Your export {line.folder} has fsid=0, which hides all outside it.", elsewhere)


def shut_out_exports(context: Context) -> Iterator[Problem]:
    """Those that the user has added since we confined the server."""
    if context.host.path(SETTINGS).exists() and (theirs := exports.others(context.host)):
        cause = f"You now export {theirs[0].folder} too, but the firewall admits only the fleet to NFS."
        yield Problem(cause, "Run site.yml, which opens it and leaves the server to you.")


def _is_ours_alone(context: Context) -> bool:
    return bool(context.changes.ledger.names(STARTED)) and not exports.others(context.host)


def _confine(context: Context, export: Export) -> None:
    host, changes = context.host, context.changes
    allow = [
        {
            "interface": network.TAILNET if on_tailnet else None,
            "sources": [
                address
                for client in export.clients.values()
                if client.on_tailnet == on_tailnet
                for address in client.addresses
            ],
        }
        for on_tailnet in (True, False)
    ]
    changes.file(host.path(SETTINGS), SETTINGS_TEXT)
    table.ensure_chain(host, changes, name=CHAIN, ports=[str(layout.PORT)], allow=allow)
    if software.is_rpcbind_ours(context):
        # An empty file masks a unit.
        masked = [changes.file(Unit(host, name).file, "") for name in MASKED]
        if any(masked) and not changes.check_mode:
            systemd.reload_units(host)


def _leave_to_the_user(context: Context) -> None:
    """Our export's own list of addresses is then what refuses others."""
    if context.changes.ledger.names(STARTED):
        _release(context)
    if exports.others(context.host):
        software.disown(context)


def _release(context: Context) -> None:
    host, changes = context.host, context.changes
    unmasked = [changes.remove(Unit(host, name).file) for name in MASKED]
    if any(unmasked) and not changes.check_mode:
        systemd.reload_units(host)
    context.warnings.extend(table.remove_chain(host, changes, name=CHAIN))
    changes.remove(host.path(SETTINGS))
    changes.ledger.forget(STARTED, layout.SERVER_UNIT)
