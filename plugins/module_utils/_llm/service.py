"""A host's part of the model as a service: its files, and how it starts and goes back."""

from __future__ import annotations

import secrets
import sys
from collections.abc import Mapping
from pathlib import Path

from .._firewall.rules import UNIT as FIREWALL_UNIT
from .._host import accounts, budget, service, systemd, zipapp
from .._host.access import Access
from .._host.changes import Changes
from .._host.digests import digest
from .._host.host import Host, read_text
from .._host.service import Service
from .._host.stages import Context
from .._host.systemd import Unit
from . import checksums, firewall, layout, supervisor
from .contract import Desired
from .node import Leader, Node, node_from_stored

UNIT_OPTIONS = f"""\
RuntimeDirectory={layout.RUNTIME.name}
LimitMEMLOCK=infinity
LimitCORE=0
ProtectSystem=strict
PrivateTmp=yes
ReadWritePaths=-{layout.TENSORS}
"""


def of(context: Context) -> Service:
    unit = Unit(context.host, layout.UNIT)
    return Service(context.changes, unit, layout.PREVIOUS, {layout.API_KEY: _key_access()})


def is_outdated(context: Context, node: Node) -> bool:
    return service.is_outdated(_files(context, node))


def has_loaded_present_files(host: Host, node: Leader) -> bool:
    return _model_stamp(node) in read_text(Unit(host, layout.UNIT).file)


def save(context: Context, *, is_serving: bool) -> Node | None:
    """Returns the node that a rollback would start."""
    own = of(context)
    # If the model is down, an earlier record is from a run that was killed, and has what last served.
    if previous := None if is_serving else own.previous():
        node = previous.node
    else:
        node, unit = layout.load(layout.NODE), Unit(context.host, layout.UNIT)
        own.save(node, [unit.file, layout.NODE, layout.API_KEY, layout.PLAN, firewall.FILE])
    return node_from_stored(node) if node else None


def start(context: Context, desired: Desired) -> None:
    changes, own, files = context.changes, of(context), _files(context, desired.node)
    # Before the ports, links or cache of a running service change.
    own.refuse_restart(files)
    layout.prepare(context.host, changes)
    firewall.close(context, firewall.text(desired))
    if desired.plan:
        changes.file(layout.PLAN, layout.dump_plan(desired.plan).encode())
    budget.claim(changes, "llm", desired.claim)
    _prepare_start(changes, desired.node)
    own.start(files)


def roll_back(context: Context, claim: budget.Claim | None) -> None:
    """The new build stays, so that another try need not compile it again."""
    own = of(context)
    previous = own.previous()
    if not previous:
        return
    own.stop()
    if not previous.node:
        retire(context)
        return
    if firewall.FILE in previous.files:
        firewall.close(context, previous.files[firewall.FILE].decode())
    if claim:
        budget.claim(context.changes, "llm", claim)
    _prepare_start(context.changes, node_from_stored(previous.node))
    own.roll_back()


def retire(context: Context) -> None:
    """For a host that the plan leaves out. Its build stays, for the next plan."""
    of(context).remove()
    context.changes.remove(layout.NODE)
    context.changes.remove(layout.TENSORS)
    budget.release(context.changes, "llm")
    firewall.remove(context)


def unit_text(host: Host, node: Node) -> str:
    role, stamp, options = "worker", "", UNIT_OPTIONS
    if isinstance(node, Leader):
        role, stamp = "leader", _model_stamp(node)
        # The model may lie in a closed home folder, under any name. Links keep those paths out of the unit.
        for name in node.shards:
            options += f"BindReadOnlyPaths={layout.SOURCES / name}:{layout.RUNTIME / name}\n"
    return systemd.service_text(
        host,
        f"meshfleet model {role}",
        f"{sys.executable} -I {layout.SUPERVISOR} {layout.NODE}",
        user=layout.USER,
        requires=[FIREWALL_UNIT],
        after=["remote-fs.target", "tailscaled.service"],
        restart_seconds=2,
        options=options,
        comment=stamp,
    )


def _files(context: Context, node: Node) -> dict[Path, str | bytes]:
    """All that the service reads when it starts."""
    files: dict[Path, str | bytes] = {
        Unit(context.host, layout.UNIT).file: unit_text(context.host, node),
        layout.NODE: layout.dump(node.as_stored()),
    }
    if isinstance(node, Leader):
        key = context.secrets.get("api_key") or read_text(layout.API_KEY) or secrets.token_hex(32)
        files[layout.API_KEY] = f"{key}\n".encode()
    return files


def _key_access() -> Access:
    uid, gid = accounts.ids(layout.USER) or (0, 0)
    login, _ = accounts.ids(accounts.login_user()) or (0, 0)
    return Access(0o640, 0, gid, () if login in (0, uid) else (login,))


def _model_stamp(node: Leader) -> str:
    """A comment in the leader's unit, so that it restarts when a file is replaced under the same name."""
    stamps = [checksums.stamp(Path(path)) for _, path in sorted(node.shards.items())]
    return f"Model files: {digest(stamps)}"


def _prepare_start(changes: Changes, node: Node) -> None:
    # A running supervisor has read all of itself, so a newer one can wait for the next start.
    # It comes before the node, so that an interrupted run leaves no old supervisor to start on a new node.
    changes.file(layout.SUPERVISOR, zipapp.build(supervisor))
    if isinstance(node, Leader):
        _link_model(changes, node.shards)
        changes.remove(layout.TENSORS)
    else:
        changes.remove(layout.SOURCES)
        _make_cache(changes, node.cache)


def _link_model(changes: Changes, shards: Mapping[str, str]) -> None:
    found = {link.name: str(link.readlink()) for link in layout.SOURCES.glob("*")}
    if found != shards:
        changes.remove(layout.SOURCES)
        if changes.note(layout.SOURCES, "", "\n".join(shards.values())):
            layout.SOURCES.mkdir()
            for name, path in shards.items():
                (layout.SOURCES / name).symlink_to(path)


def _make_cache(changes: Changes, cache: Path) -> None:
    """A worker's cache holds this model's tensors alone."""
    changes.directory(layout.TENSORS)
    for other in set(layout.TENSORS.glob("*")) - {cache}:
        changes.remove(other)
    uid, _ = accounts.ids(layout.USER) or (0, 0)
    # verify.yml reads it without root.
    changes.directory(cache, Access(0o750, uid, accounts.group_id(accounts.login_user())))
