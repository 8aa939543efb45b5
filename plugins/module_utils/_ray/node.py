"""Configuring and starting a Ray node, and putting back what it ran on before."""

from __future__ import annotations

import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._host import accounts, network, previous, stored, zipapp
from .._host.access import Access
from .._host.changes import MANAGED, Changes, holds
from .._host.host import Host
from .._host.problem import Problem
from .._roce import layout as fabric
from . import account, command, folders, runner, service, token
from .layout import DRAINED, NODE_VERSION, ROSTER_VERSION, VITAL_PORTS, Layout


@dataclass(frozen=True)
class Configuration:
    node: dict[str, Any]
    environment: Path
    roster: dict[str, str]
    token: str = field(repr=False)
    variables: dict[str, str] = field(repr=False)


@dataclass(frozen=True)
class Node:
    host: Host
    changes: Changes
    layout: Layout
    users: list[str]

    def is_outdated(self, wanted: Configuration) -> bool:
        return not all(holds(path, text) for path, text in self._read_at_start(wanted).items())

    def needs_restart(self, wanted: Configuration) -> bool:
        """Whether converging could end work. A head without its raylet still serves the workers."""
        if not self._service.is_active():
            return False
        return self.is_outdated(wanted) or listening_ports(self.host, self.layout) == {"gcs"}

    def can_go_back(self, wanted: Configuration) -> bool:
        """Not to another address, which the firewalls would no longer admit."""
        before = previous.node(self.layout.previous_file) or self.layout.stored_node()
        return bool(before and all(before[key] == wanted.node[key] for key in ("address", "head_address")))

    def converge(self, wanted: Configuration, *, restart: bool) -> None:
        changes, layout, is_outdated = self.changes, self.layout, self.is_outdated(wanted)
        if not restart and self.needs_restart(wanted):
            raise Problem("Ray came up here during this run, and needs a restart.", "Run this again.")
        files = self._read_at_start(wanted)
        if not self.can_go_back(wanted):
            changes.remove(layout.previous_file)
        elif is_outdated and not layout.previous_file.exists():
            previous.save(changes, layout.previous_file, layout.stored_node(), files)
        if restart or "node_manager" not in listening_ports(self.host, layout):
            # Stop before writing: a run killed in between leaves a stopped node, which the next one starts.
            self._service.stop(changes)

        folders.make(self.host, changes, layout, self._private)
        changes.remove(layout.state / DRAINED)
        self._write(files)
        roster = stored.dump({"members": wanted.roster}, version=ROSTER_VERSION)
        changes.file(layout.roster_file, roster, self._private)
        changes.file(layout.runner, zipapp.build(runner))
        self._start(wanted.environment)

    def roll_back(self) -> None:
        """Start a stopped node as it was."""
        self._write(previous.files(self.layout.previous_file))
        self._start(self.layout.stored_environment())
        self.changes.remove(self.layout.previous_file)

    def _read_at_start(self, wanted: Configuration) -> dict[Path, str]:
        layout = self.layout
        plan = command.describe(wanted.node, layout, wanted.environment)
        # A token file that was edited by hand cannot show that the running node has another.
        plan["token_sha256"] = token.digest(wanted.token)
        on_fabric = {} if layout.home else fabric.load(self.host, fabric.PLAN).get("env", {})
        return {
            layout.token_file: wanted.token,
            layout.environment_file: stored.dump({"variables": on_fabric | wanted.variables}, version=1),
            layout.node_file: stored.dump(plan, version=NODE_VERSION),
            **self._service.files(wanted.environment / "bin/python", rdma=bool(on_fabric)),
        }

    def _write(self, files: dict[Path, str]) -> None:
        secret = (self.layout.token_file, self.layout.environment_file)
        for path, text in files.items():
            access = self._private if path.parent == self.layout.state else None
            self.changes.file(path, text.encode() if path in secret else text, access)

    def _start(self, environment: Path) -> None:
        layout, python = self.layout, environment / "bin/python"
        launch = shlex.join(map(str, [python, "-I", layout.runner, layout.state, "launch"]))
        self.changes.file(layout.launcher, f'#!/bin/sh\n# {MANAGED}\nexec {launch} "$@"\n', Access(0o755))
        self._service.start(self.changes, python)

    @property
    def _service(self) -> service.SystemdService | service.DetachedService:
        return service.for_layout(self.host, self.layout)

    @property
    def _private(self) -> Access:
        if self.layout.home:
            return Access(0o600)
        # In check mode the user may not exist yet.
        _, gid = accounts.ids(account.USER) or (0, 0)
        return Access(0o640, 0, gid, account.reader_ids(self.users))


def listening_ports(host: Host, layout: Layout) -> set[str]:
    """Which of the stored node's vital listeners are up."""
    ports = (layout.stored_node() or {}).get("ports", {})
    open_ports = network.listening_ports(host)
    return {name for name in VITAL_PORTS if ports.get(name) in open_ports}
