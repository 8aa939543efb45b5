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
from .._host.systemd import Unit
from . import checksums, layout, software, supervisor
from .endpoint import Endpoint

Node = Mapping[str, Any]


def stop(host: Host, changes: Changes, *, patience: float | None) -> None:
    """With a `patience`, a leader first finishes its requests."""
    unit, node = Unit(host, layout.UNIT), layout.load(layout.NODE)
    if patience is not None and node.get("is_leader") and not changes.check_mode and unit.state().active:
        Endpoint(node["url"]).require_idle(patience)
    unit.ensure_stopped(changes)


def needs_restart(host: Host, node: Node, python: str, api_key: str | None) -> bool:
    return not all(holds(path, content) for path, (content, _) in _files(host, node, python, api_key).items())


def has_loaded_present_files(host: Host, node: Node) -> bool:
    return _model_stamp(node) in read_text(Unit(host, layout.UNIT).file)


def ensure(
    host: Host, changes: Changes, node: Node, *, python: str, api_key: str | None, patience: float | None
) -> None:
    unit = Unit(host, layout.UNIT)
    if needs_restart(host, node, python, api_key):
        stop(host, changes, patience=patience)
    # A running supervisor has read all of itself, so a newer one can wait for the next start.
    # It comes before the node, so that an interrupted run leaves no old supervisor to start on a new node.
    changes.file(layout.SUPERVISOR, zipapp.build(supervisor))
    for path, (content, access) in _files(host, node, python, api_key).items():
        changes.file(path, content, access)
    _link_model(changes, node.get("shards", {}))
    _keep_tensors(changes, node)
    unit.ensure_running(changes)
    software.remove_others(changes, node["build"])


def retire(host: Host, changes: Changes) -> None:
    """For a host that the plan leaves out. Its build stays, for the next plan."""
    Unit(host, layout.UNIT).remove(changes)
    changes.remove(layout.NODE)
    changes.remove(layout.TENSORS)


def remove(host: Host, changes: Changes) -> list[str]:
    """Returns warnings. A model that was on the host already is only linked, and stays."""
    Unit(host, layout.UNIT).remove(changes)
    changes.remove(layout.STATE)
    changes.remove(layout.SOFTWARE)
    accounts.remove(host, changes, layout.USER)
    return packages.remove_ours(host, changes, subject="llm")


def _files(
    host: Host, node: Node, python: str, api_key: str | None
) -> dict[Path, tuple[str | bytes, Access]]:
    uid, gid = accounts.ids(layout.USER) or (0, 0)
    login = (accounts.ids(accounts.login_user()) or (0, 0))[0]
    files: dict[Path, tuple[str | bytes, Access]] = {
        Unit(host, layout.UNIT).file: (_unit(host, node, python), Access(0o644)),
        layout.NODE: (layout.dump(dict(node)), Access(0o644)),
    }
    if node["is_leader"]:
        key = api_key or read_text(layout.API_KEY) or secrets.token_hex(32)
        files[layout.API_KEY] = (
            f"{key}\n".encode(),
            Access(0o640, 0, gid, (login,) * (login not in (0, uid))),
        )
    return files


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
