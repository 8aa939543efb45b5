"""A model's part on a host as a service: its files, and how it starts and goes back."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from pathlib import Path

from .._firewall.rules import UNIT as FIREWALL_UNIT
from .._host import accounts, service, stored, systemd, zipapp
from .._host.access import Access
from .._host.changes import Changes
from .._host.digests import digest
from .._host.host import Host, read_text
from .._host.service import Service
from .._host.stages import Context
from .._host.systemd import Unit
from . import checksums, layout, record
from .contract import Part
from .node import VERSION, Head, Node, Worker, node_from_stored
from .place import SHORT_FORM, Place, stored_nodes
from .supervisor import main as supervisor
from .supervisor import room

UNIT_OPTIONS = """\
RuntimeDirectory={runtime}
LimitMEMLOCK=infinity
LimitNOFILE=16384
LimitCORE=0
# The supervisor counts the failures, and stops the engine itself.
OOMPolicy=continue
KillMode=mixed
"""
SANDBOX = """\
ProtectSystem=strict
PrivateTmp=yes
TemporaryFileSystem=/dev/shm:mode=1777
ReadWritePaths=-{tensors} -{cache}
"""


def of(context: Context, place: Place) -> Service:
    return Service(context.changes, Unit(context.host, place.unit), place.previous)


def places(host: Host) -> list[Place]:
    """Of every model that has left anything here, also in a run that was killed."""
    units = Unit(host, Place(SHORT_FORM).unit).file.parent.glob(Place("*").unit)
    slugs = (unit.stem.removeprefix(f"{Place(SHORT_FORM).name}-") for unit in units)
    return [Place(slug) for slug in sorted({SHORT_FORM, *slugs, *stored_nodes()})]


def is_outdated(host: Host, place: Place, node: Node) -> bool:
    return service.is_outdated(_files(host, place, node))


def has_loaded_present_files(host: Host, place: Place, node: Node) -> bool:
    return _model_stamp(node) in read_text(Unit(host, place.unit).file)


def save(context: Context, place: Place, *, is_serving: bool) -> Node | None:
    """Returns the node that a rollback would start."""
    own = of(context, place)
    # If the model is down, an earlier record is from a run that was killed, and has what last served.
    if previous := None if is_serving else own.previous():
        node = previous.node
    else:
        node = place.node_document()
        own.save(node, [Unit(context.host, place.unit).file, place.node, place.record, place.plan])
    return node_from_stored(node) if node else None


def saved_node(context: Context, place: Place) -> Node | None:
    previous = of(context, place).previous()
    return node_from_stored(previous.node) if previous and previous.node else None


def start(context: Context, place: Place, part: Part) -> None:
    own, files = of(context, place), _files(context.host, place, part.node)
    # Before the links or the cache of a running service change.
    own.refuse_restart(files)
    record.store(context.changes, place, part.record)
    _prepare_start(context.changes, place, part.node)
    own.start(files)


def roll_back(context: Context, place: Place) -> None:
    own = of(context, place)
    if not own.previous():
        return
    own.stop()
    if node := saved_node(context, place):
        record.store(context.changes, place, None)
        _prepare_start(context.changes, place, node)
        own.roll_back()
    else:
        retire(context, place)


def retire(context: Context, place: Place) -> None:
    """Its software and its files stay, for the next plan."""
    of(context, place).remove()
    parts = [place.node, place.record, place.plan, place.sources, place.tensors, place.cache, place.locks]
    for path in [place.folder] if place.slug else parts:
        context.changes.remove(path)


def unit_text(host: Host, place: Place, node: Node) -> str:
    options = UNIT_OPTIONS.format(runtime=place.runtime.name)
    if node.container:
        # Docker and podman take root. The engine in the container has our user, and no privileges.
        options += f"ExecStopPost=-/usr/bin/env {' '.join(node.container.removal)}\n"
    else:
        options += SANDBOX.format(tensors=place.tensors, cache=place.cache)
        # The model may lie in a closed home folder, under any name. Links keep those paths out of the unit.
        for name in sorted(node.files):
            options += f"BindReadOnlyPaths={place.sources / name}:{place.weights / name}\n"
    return systemd.service_text(
        host,
        " ".join(
            filter(None, ["meshfleet model", place.slug, "head" if isinstance(node, Head) else "worker"])
        ),
        f"{sys.executable} -I {layout.SUPERVISOR} {place.node}",
        user=None if node.container else layout.USER,
        requires=[FIREWALL_UNIT],
        after=["remote-fs.target", "tailscaled.service", *(["docker.service"] if node.container else [])],
        restart_seconds=2,
        options=options,
        comment=_model_stamp(node),
    )


def _files(host: Host, place: Place, node: Node) -> dict[Path, str]:
    """All that the service reads when it starts."""
    return {
        Unit(host, place.unit).file: unit_text(host, place, node),
        place.node: stored.dump(node.as_stored(), version=VERSION),
    }


def _model_stamp(node: Node) -> str:
    """A comment in the unit, so that it restarts when a file is replaced under the same name."""
    stamps = [checksums.stamp(Path(path)) for _, path in sorted(node.files.items())]
    return f"Model files: {digest(stamps)}" if stamps else ""


def _prepare_start(changes: Changes, place: Place, node: Node) -> None:
    # A running supervisor has read all of itself, so a newer one can wait for the next start.
    # It comes before the node, so that an interrupted run leaves no old supervisor to start on a new node.
    changes.file(layout.SUPERVISOR, zipapp.build(supervisor))
    _link_model(changes, place.sources, node.files)
    uid, gid = accounts.ids(layout.USER) or (0, 0)
    changes.directory(place.cache, Access(0o700, uid, gid))
    locks = [layout.LOCKS / room.QUEUE, layout.LOCKS / room.LOADING]
    # Whoever can open a lock can hold it.
    for lock in [*locks, place.locks / room.LOADED, place.locks / room.WANTED]:
        changes.file(lock, "", Access(0o640, 0, gid))
    if isinstance(node, Worker) and node.rpc:
        _make_tensor_cache(changes, Path(node.rpc.cache), uid)
    else:
        changes.remove(place.tensors)


def _link_model(changes: Changes, folder: Path, files: Mapping[str, str]) -> None:
    links = (path for path in folder.rglob("*") if path.is_symlink())
    if {str(link.relative_to(folder)): str(link.readlink()) for link in links} != files:
        changes.remove(folder)
        if files and changes.note(folder, "", "\n".join(files.values())):
            for name, path in files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).symlink_to(path)


def _make_tensor_cache(changes: Changes, cache: Path, uid: int) -> None:
    """It holds this model's tensors alone."""
    changes.directory(cache.parent)
    for other in set(cache.parent.glob("*")) - {cache}:
        changes.remove(other)
    # verify.yml reads it without root.
    changes.directory(cache, Access(0o750, uid, accounts.group_id(accounts.login_user())))
