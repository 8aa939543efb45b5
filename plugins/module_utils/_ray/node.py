"""Configuring, starting and removing a Ray node."""

from __future__ import annotations

import hashlib
import os
import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .._host import accounts, network, packages, stored, zipapp
from .._host.access import Access
from .._host.changes import MANAGED, Changes, holds
from .._host.host import Host
from .._host.problem import Problem
from .._roce import layout as fabric
from . import account, command, runner, service, software
from .layout import NODE_VERSION, ROSTER_VERSION, Layout

# With this file in its home, the head does not ask the cloud metadata addresses where it runs.
NO_CLOUD_FILE = "ray_bootstrap_config.yaml"
# What Ray and GPU libraries put in the service's home by themselves.
DISPOSABLE = (NO_CLOUD_FILE, ".ray", ".nv")


@dataclass(frozen=True)
class Configuration:
    node: dict[str, Any]
    environment: Path
    roster: dict[str, str]
    users: list[str]
    token: str = field(repr=False)
    variables: dict[str, str] = field(repr=False)


def converge(host: Host, changes: Changes, layout: Layout, wanted: Configuration, *, restart: str) -> bool:
    """Returns True, having changed nothing, if a serving node needs a restart and `restart` is never."""
    node_service, python = service.for_layout(host, layout), wanted.environment / "bin/python"
    private = _private_access(layout, wanted.users)
    plan = command.describe(wanted.node, layout, wanted.environment)
    # The head's token file is written earlier, so it cannot show that the running node has another.
    plan["token_sha256"] = hashlib.sha256(wanted.token.encode()).hexdigest()
    on_fabric = {} if layout.home else fabric.load(host, fabric.PLAN).get("env", {})
    variables = stored.dump({"variables": on_fabric | wanted.variables}, version=1)
    unit_files = node_service.files(python, rdma=bool(on_fabric))
    read_at_start: dict[Path, tuple[str | bytes, Access]] = {
        layout.node_file: (stored.dump(plan, version=NODE_VERSION), private),
        layout.token_file: (wanted.token.encode(), private),
        layout.environment_file: (variables.encode(), private),
        **{path: (text, Access(0o644)) for path, text in unit_files.items()},
    }
    outdated = not all(holds(path, content) for path, (content, _) in read_at_start.items())
    listening = listening_ports(host, layout) if node_service.is_active() else set()
    # Ray stays up when its raylet ends cleanly, so an active service proves nothing.
    if outdated or restart == "always" or "node_manager" not in listening:
        if listening and restart == "never":
            return True
        # Stop before writing: a run killed in between leaves a stopped node, which the next one starts.
        node_service.stop(changes)

    _make_folders(host, changes, layout, private)
    for path, (content, access) in read_at_start.items():
        changes.file(path, content, access)
    if wanted.node["is_head"]:
        changes.file(
            layout.roster_file, stored.dump({"members": wanted.roster}, version=ROSTER_VERSION), private
        )
    else:
        changes.remove(layout.roster_file)
    changes.file(layout.runner, zipapp.build(runner))
    launch = shlex.join(map(str, [python, "-I", layout.runner, layout.state, "launch"]))
    changes.file(layout.launcher, f'#!/bin/sh\n# {MANAGED}\nexec {launch} "$@"\n', Access(0o755))
    node_service.start(changes, python)
    software.remove_other_environments(changes, wanted.environment)
    return False


def listening_ports(host: Host, layout: Layout) -> set[str]:
    """Which of the stored node's two vital listeners are up."""
    ports = (layout.stored_node() or {}).get("ports", {})
    open_ports = network.listening_ports(host)
    return {name for name in ("gcs", "node_manager") if ports.get(name) in open_ports}


def remove(host: Host, changes: Changes, layout: Layout) -> list[str]:
    """Returns warnings."""
    service.for_layout(host, layout).remove(changes)
    changes.remove(layout.launcher)
    changes.remove(layout.software)
    warnings = []
    if changes.owns(layout.state) and any(entry.name not in DISPOSABLE for entry in layout.work.glob("*")):
        for entry in [*layout.state.iterdir(), *(layout.work / name for name in DISPOSABLE)]:
            if entry != layout.work:
                changes.remove(entry)
        if not layout.home:
            _hand_over(host, changes, layout.work, accounts.ids(accounts.login_user()) or (0, 0))
            changes.directory(layout.state, replace(Access.of(layout.state), gid=0))
        warnings.append(f"Kept {layout.work}, which holds files that your tasks wrote.")
    else:
        changes.remove(layout.state)
    accounts.remove(host, changes, account.USER)
    return warnings + packages.remove_ours(host, changes, subject="ray")


def _private_access(layout: Layout, users: list[str]) -> Access:
    if layout.home:
        return Access(0o600)
    # In check mode the user may not exist yet.
    _, gid = accounts.ids(account.USER) or (0, 0)
    return Access(0o640, 0, gid, account.reader_ids(users))


def _make_folders(host: Host, changes: Changes, layout: Layout, private: Access) -> None:
    shared = replace(private, mode=0o700 if layout.home else 0o750)
    changes.directory(layout.state, shared)
    uid, gid = (private.uid, private.gid) if layout.home else accounts.ids(account.USER) or (0, 0)
    if layout.work.exists():
        _hand_over(host, changes, layout.work, (uid, gid))
    changes.directory(layout.work, Access(0o755, uid, gid))
    changes.file(layout.work / NO_CLOUD_FILE, "{}\n")
    if not layout.home:
        # A user's driver writes its logs among the service's. The closed parent keeps others out.
        changes.directory(layout.temp, Access(0o777, uid, gid, shared_below=True))
    elif os.path.lexists(layout.temp.parent) and layout.temp.parent.lstat().st_uid != uid:
        raise Problem(f"{layout.temp.parent} belongs to another user.", "Choose another meshfleet_home.")


def _hand_over(host: Host, changes: Changes, folder: Path, owner: tuple[int, int]) -> None:
    """Tasks' files pass to the login user at teardown, and back to the service when it returns."""
    found = folder.lstat().st_uid
    if found != owner[0] and changes.note(folder, f"owner {found}", f"owner {owner[0]}"):
        host.must(
            ["chown", "--recursive", "--no-dereference", f"--from={found}", "{}:{}".format(*owner), folder],
            doing=f"change the owner of {folder}",
            remedy="Correct what chown names.",
            timeout=None,
        )
