"""A Ray node as a service: its files, and how it starts and goes back."""

from __future__ import annotations

import json
import shlex
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from .._firewall.rules import UNIT as FIREWALL_UNIT
from .._host import accounts, budget, network, service, stored, systemd, zipapp
from .._host.access import Access
from .._host.changes import MANAGED
from .._host.host import Host
from .._host.service import Service, Supervisor
from .._host.stages import Context
from .._roce import published as fabric
from .._storage import published as shared
from . import account, command, firewall, folders, runner, software, token
from .contract import Desired, Setup
from .embedded import detached
from .layout import DRAINED, STOP_SECONDS, UNIT, VERSION, VITAL_PORTS, Layout
from .node import Node

UNIT_OPTIONS = """\
# As root. If it fails, Ray's own error says more.
ExecStartPre=-+{restore}
# Ray stops its own children, and then exits with 1.
KillMode=mixed
SuccessExitStatus=1
TimeoutStopSec={stop_seconds}
# One task out of memory must not take the node down.
OOMPolicy=continue
LimitNOFILE=65536
{memory_lock}TasksMax=infinity
ProtectSystem=full
"""


@dataclass(frozen=True)
class Configuration:
    """A host's node, as it is to be."""

    context: Context
    desired: Desired

    def needs_restart(self) -> bool:
        """Whether converging could end work. A head without its raylet still serves the workers."""
        ports = listening_ports(self.context.host, self._layout)
        is_broken = ports == {"gcs"} or (bool(ports) and not folders.has_sockets(self._layout))
        return (is_broken or service.is_outdated(self._files)) and self._service.supervisor.is_active()

    def switches(self) -> bool:
        return self._can_go_back() and (
            self._layout.previous_file.exists() or service.is_outdated(self._files)
        )

    def start(self, *, restart: bool) -> None:
        context, layout, changes = self.context, self._layout, self.context.changes
        if not restart:
            self._service.refuse_restart(self._files)
        running = layout.stored_node()
        firewall.close(context, self.desired, [old for old in (running, previous_node(context)) if old])
        if not self._can_go_back():
            changes.remove(layout.previous_file)
        elif running and service.is_outdated(self._files) and not layout.previous_file.exists():
            self._service.save(asdict(running), self._files)
        if restart or not listening_ports(context.host, layout):
            # Stop before writing: a run killed in between leaves a stopped node, which the next one starts.
            self._service.stop()

        private = _private_access(layout, self.desired.setup)
        folders.make(context.host, changes, layout, private)
        if layout.home:
            shared.make_plain_folder(changes, layout.home)
        changes.remove(layout.state / DRAINED)
        changes.file(layout.roster_file, stored.dump(vars(self.desired.roster), version=VERSION), private)
        changes.file(layout.runner, zipapp.build(runner))
        _announce(context, self.desired.node, self._environment)
        self._service.start(self._files)

    def confirm(self) -> None:
        """The cluster is up, so drop what was kept for going back."""
        self._service.confirm()
        software.remove_other_environments(self.context, self.desired.setup)
        # In a preview, `start` has already found any drift in the firewall.
        running = self._layout.stored_node()
        if not self.context.changes.check_mode or (running and running.ports != self.desired.node.ports):
            firewall.close(self.context, self.desired, [])

    def _can_go_back(self) -> bool:
        """Not to another address, which the firewalls would no longer admit."""
        before, node = previous_node(self.context) or self._layout.stored_node(), self.desired.node
        return bool(before and (before.address, before.head_address) == (node.address, node.head_address))

    @cached_property
    def _files(self) -> dict[Path, str | bytes]:
        """All that the node reads when it starts."""
        context, layout, secret = self.context, self._layout, self._token()
        plan = command.describe(self.desired.node, layout, self._environment)
        # A token file that was edited by hand cannot show that the running node has another.
        plan["token_sha256"] = token.digest(secret)
        on_fabric = {} if layout.home else fabric.environment(context.host)
        users_own = json.loads(context.secrets.get("environment", "{}"))
        variables = on_fabric | shared.environment(layout.home, context.host) | users_own
        files: dict[Path, str | bytes] = {
            layout.token_file: secret.encode(),
            layout.environment_file: stored.dump({"variables": variables}, version=VERSION).encode(),
            layout.node_file: stored.dump(plan, version=VERSION),
        }
        if not layout.home:
            files[systemd.Unit(context.host, UNIT).file] = self._unit_text(has_rdma=bool(on_fabric))
        return files

    def _token(self) -> str:
        """A wrong token is replaced: on the head by a new one, elsewhere by the head's."""
        own = token.stored(self._layout)
        is_right = token.digest(own) == self.desired.token_sha256
        return self.context.secrets.get("token") or (own if is_right else token.new())

    def _unit_text(self, *, has_rdma: bool) -> str:
        # RDMA pins the memory that it sends from.
        memory_lock = "LimitMEMLOCK=infinity\n" if has_rdma else ""
        restore = " ".join(self._layout.run_command(self._environment, "restore"))
        return systemd.service_text(
            self.context.host,
            "meshfleet Ray node",
            " ".join(self._layout.run_command(self._environment, "serve")),
            user=account.USER,
            requires=[FIREWALL_UNIT],
            after=["tailscaled.service"],
            options=UNIT_OPTIONS.format(restore=restore, stop_seconds=STOP_SECONDS, memory_lock=memory_lock),
        )

    @cached_property
    def _service(self) -> Service:
        return of(self.context, self.desired.setup)

    @property
    def _layout(self) -> Layout:
        return Layout(self.context.home)

    @property
    def _environment(self) -> Path:
        return software.environment(self.context, self.desired.setup)


def of(context: Context, setup: Setup | None = None) -> Service:
    """Only a service that is to write its files needs the `setup`."""
    layout = Layout(context.home)
    private = (layout.token_file, layout.environment_file, layout.node_file)
    access = dict.fromkeys(private, _private_access(layout, setup)) if setup else {}
    return Service(context.changes, supervisor(context.host, layout), layout.previous_file, access)


def supervisor(host: Host, layout: Layout) -> Supervisor:
    return detached(layout) if layout.home else systemd.Unit(host, UNIT)


def previous_node(context: Context) -> Node | None:
    previous = of(context).previous()
    return Node.from_stored(previous.node) if previous and previous.node else None


def roll_back(context: Context, setup: Setup) -> None:
    layout = Layout(context.home)
    of(context, setup).roll_back()
    if node := layout.stored_node():
        _announce(context, node, layout.stored_environment())


def listening_ports(host: Host, layout: Layout) -> set[str]:
    """Which of the stored node's vital listeners are up."""
    node, open_ports = layout.stored_node(), network.listening_ports(host)
    return {name for name in VITAL_PORTS if node and node.ports.get(name) in open_ports}


def _announce(context: Context, node: Node, environment: Path) -> None:
    """Give users the node's launcher, and other subjects its share of the host."""
    layout = Layout(context.home)
    launch = shlex.join(layout.run_command(environment, "launch"))
    context.changes.file(layout.launcher, f'#!/bin/sh\n# {MANAGED}\nexec {launch} "$@"\n', Access(0o755))
    share = budget.Claim(
        memory_bytes=node.memory_bytes + node.object_store_bytes,
        reserved_bytes=node.object_store_bytes,
        gpus=node.gpus.count,
        ports=network.port_ranges(node.port_numbers),
    )
    budget.claim(context.changes, "ray", share)


def _private_access(layout: Layout, setup: Setup) -> Access:
    if layout.home:
        return Access(0o600)
    return Access(0o640, 0, accounts.group_id(account.USER), account.reader_ids(setup.users))
