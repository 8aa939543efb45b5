"""A host's part of the model as a systemd service."""

from __future__ import annotations

import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._firewall.rules import UNIT as FIREWALL_UNIT
from .._host import accounts, packages, zipapp
from .._host.access import Access
from .._host.changes import MANAGED, Changes, holds
from .._host.digests import digest
from .._host.host import Host, read_text
from .._host.problem import Problem
from .._host.systemd import Unit
from . import checksums, endpoint, layout, supervisor

Node = Mapping[str, Any]


def stop(host: Host, changes: Changes, *, patience: float | None) -> None:
    """With a `patience`, a leader first finishes its requests."""
    if patience is not None and not changes.check_mode and (running := endpoint.of_host(host)):
        running.require_idle(patience)
    Unit(host, layout.UNIT).ensure_stopped(changes)


def files(host: Host, node: Node, python: str, api_key: str | None) -> dict[Path, str]:
    """All that the service reads when it starts."""
    texts = {Unit(host, layout.UNIT).file: _unit(host, node, python), layout.NODE: layout.dump(dict(node))}
    if node["is_leader"]:
        texts[layout.API_KEY] = f"{api_key or read_text(layout.API_KEY) or secrets.token_hex(32)}\n"
    return texts


def is_outdated(wanted: Mapping[Path, str]) -> bool:
    """The one comparison that decides on a restart, for the host and for the controller."""
    return not all(holds(path, text) for path, text in wanted.items())


def has_loaded_present_files(host: Host, node: Node) -> bool:
    return _model_stamp(node) in read_text(Unit(host, layout.UNIT).file)


def start(host: Host, changes: Changes, node: Node, wanted: Mapping[Path, str]) -> None:
    """It stops nothing: a worker cannot know whether its leader is busy."""
    unit = Unit(host, layout.UNIT)
    if not changes.check_mode and is_outdated(wanted) and unit.state().active:
        raise Problem(
            "The model's service has changed during this run, and needs a restart.", "Run this again."
        )
    # A running supervisor has read all of itself, so a newer one can wait for the next start.
    # It comes before the node, so that an interrupted run leaves no old supervisor to start on a new node.
    changes.file(layout.SUPERVISOR, zipapp.build(supervisor))
    for path, text in wanted.items():
        if path == layout.API_KEY:
            changes.file(path, text.encode(), _key_access())
        else:
            changes.file(path, text)
    _link_model(changes, node.get("shards", {}))
    _keep_tensors(changes, node)
    unit.ensure_running(changes)


def retire(host: Host, changes: Changes) -> None:
    """For a host that the plan leaves out. Its build stays, for the next plan."""
    Unit(host, layout.UNIT).remove(changes)
    changes.remove(layout.NODE)
    changes.remove(layout.PREVIOUS)
    changes.remove(layout.TENSORS)


def remove(host: Host, changes: Changes) -> list[str]:
    """Returns warnings. A model that was on the host already is only linked, and stays."""
    Unit(host, layout.UNIT).remove(changes)
    changes.remove(layout.STATE)
    changes.remove(layout.SOFTWARE)
    accounts.remove(host, changes, layout.USER)
    return packages.remove_ours(host, changes, subject="llm")


def _key_access() -> Access:
    uid, gid = accounts.ids(layout.USER) or (0, 0)
    login, _ = accounts.ids(accounts.login_user()) or (0, 0)
    return Access(0o640, 0, gid, () if login in (0, uid) else (login,))


def _unit(host: Host, node: Node, python: str) -> str:
    # The model may lie in a closed home folder, under any name. Links keep the user's paths out of this file.
    mounts = "".join(
        f"BindReadOnlyPaths={layout.SOURCES / name}:{layout.RUNTIME / name}\n"
        for name in node.get("shards", {})
    )
    # No NoNewPrivileges=: CUDA makes its device nodes through a setuid helper.
    return f"""\
# {MANAGED}
{_model_stamp(node)}\
[Unit]
Description=meshfleet model {"leader" if node["is_leader"] else "worker"}
Requires={FIREWALL_UNIT}
After={FIREWALL_UNIT} network.target remote-fs.target tailscaled.service
StartLimitIntervalSec=0

[Service]
User={layout.USER}
SupplementaryGroups={" ".join(accounts.gpu_groups(host))}
ExecStart={python} -I {layout.SUPERVISOR} {layout.NODE}
Restart=always
RestartSec=2
RuntimeDirectory={layout.RUNTIME.name}
LimitMEMLOCK=infinity
LimitCORE=0
ProtectSystem=strict
PrivateTmp=yes
ReadWritePaths=-{layout.TENSORS}
{mounts}
[Install]
WantedBy=multi-user.target
"""


def _model_stamp(node: Node) -> str:
    """A line of the leader's unit, so that it restarts when a file is replaced under the same name."""
    stamps = [checksums.stamp(Path(path)) for _, path in sorted(node.get("shards", {}).items())]
    return f"# Model files: {digest(stamps)}\n" if stamps else ""


def _link_model(changes: Changes, shards: Mapping[str, str]) -> None:
    found = {link.name: str(link.readlink()) for link in layout.SOURCES.glob("*")}
    if found != shards:
        changes.remove(layout.SOURCES)
        if changes.note(layout.SOURCES, "", "\n".join(shards.values())):
            layout.SOURCES.mkdir()
            for name, path in shards.items():
                (layout.SOURCES / name).symlink_to(path)


def _keep_tensors(changes: Changes, node: Node) -> None:
    """A worker's cache holds this model's tensors alone."""
    if node["is_leader"]:
        changes.remove(layout.TENSORS)
        return
    cache = Path(node["environment"]["LLAMA_CACHE"])
    changes.directory(layout.TENSORS)
    for other in set(layout.TENSORS.glob("*")) - {cache}:
        changes.remove(other)
    uid, _ = accounts.ids(layout.USER) or (0, 0)
    # verify.yml reads it without root.
    _, login_group = accounts.ids(accounts.login_user()) or (0, 0)
    changes.directory(cache, Access(0o750, uid, login_group))
