"""The monitor as a service. It holds no work, so it may restart at any time."""

from __future__ import annotations

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .._firewall import rules, table
from .._host import accounts, budget, network, stored, systemd, webhook, zipapp
from .._host.access import Access
from .._host.detached import Detached
from .._host.host import Host, wait_for
from .._host.network import LOOPBACK, TAILNET
from .._host.service import Service, Supervisor
from .._host.stages import Context
from .._host.systemd import Unit
from . import main, peers
from .layout import SUBJECT, UNIT, USER, VERSION, Layout
from .node import Node

START_SECONDS = 30
# nft has the word `monitor` for itself.
CHAIN = "monitoring"
# Homes are not hidden, since one may be a disk to watch.
SANDBOX = """\
NoNewPrivileges=yes
ProtectSystem=strict
ProtectHome=read-only
ProtectKernelModules=yes
ProtectKernelTunables=yes
ProtectControlGroups=yes
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK
RestrictNamespaces=yes
RestrictSUIDSGID=yes
LockPersonality=yes
LimitCORE=0
MemoryMax=512M
OOMPolicy=continue
TasksMax=512
"""


def of(context: Context) -> Service:
    layout = Layout(context.home)
    url_access = Access(0o600) if layout.home else Access(0o640, 0, accounts.group_id(USER))
    return Service(context.changes, _supervisor(context), layout.previous_file, {layout.url_file: url_access})


def converge(context: Context, node: Node) -> None:
    host, changes, layout = context.host, context.changes, Layout(context.home)
    # The claim is first to come and last to go: it tells the next run to look here, if this one is killed.
    budget.claim(changes, SUBJECT, budget.Claim(ports=[str(node.own.port)]))
    if not layout.home:
        accounts.create(host, changes, USER, layout.state)
    changes.directory(layout.state, Access(0o700 if layout.home else 0o755))
    changes.directory(layout.program.parent)
    files: dict[Path, str | bytes] = {
        layout.program: zipapp.build(main),
        layout.node_file: stored.dump(asdict(node), version=VERSION),
    }
    if node.members:
        files[layout.url_file] = (
            f"{webhook.check(context.secrets.get('notify'), 'meshfleet_notify')}\n".encode()
        )
        owner = () if layout.home else accounts.ids(USER) or ()
        changes.directory(layout.records_file.parent, Access(0o700, *owner))
    if not layout.home:
        files[Unit(host, UNIT).file] = _unit_text(host, node)
        if not node.is_on_loopback:
            table.ensure_chain(host, changes, name=CHAIN, ports=[str(node.own.port)], allow=_admitted(node))
    of(context).replace(files, is_up=lambda: wait_for(lambda: _listens(host, node), START_SECONDS))
    if not node.members:
        changes.remove(layout.url_file)
        changes.remove(layout.records_file.parent)
    if node.is_on_loopback:
        _remove_chain(context)


def remove(context: Context) -> None:
    changes, layout = context.changes, Layout(context.home)
    node = layout.stored_node() if changes.owns(layout.state) else None
    of(context).remove()
    if node and not changes.check_mode:
        peers.take_leave(node)
    changes.remove(layout.state)
    changes.remove(layout.program.parent)
    accounts.remove(context.host, changes, USER)
    _remove_chain(context)
    budget.release(changes, SUBJECT)


def _supervisor(context: Context) -> Supervisor:
    layout = Layout(context.home)
    if not layout.home:
        return Unit(context.host, UNIT)
    command = [sys.executable, "-I", str(layout.program), str(layout.home)]
    return Detached("embedded monitor", layout.state / "monitor", lambda _: command, stop_seconds=5)


def _unit_text(host: Host, node: Node) -> str:
    layout = Layout(None)
    if node.login_user:
        # It is root only until its readers have started, and then takes its own account.
        options = ["CapabilityBoundingSet=CAP_SETUID CAP_SETGID"]
    else:
        options = [f"User={USER}", "CapabilityBoundingSet="]
    if node.has_metrics:
        options.append(f"SupplementaryGroups={' '.join(accounts.gpu_groups(host))}")
    else:
        options.append("PrivateDevices=yes")
    options += [f"ReadWritePaths=-{layout.records_file.parent}", SANDBOX]
    return systemd.service_text(
        host,
        "meshfleet monitor, for alerts and metrics",
        f'"{sys.executable}" -I {layout.program}',
        requires=[] if node.is_on_loopback else [rules.UNIT],
        options="\n".join(options),
    )


def _admitted(node: Node) -> list[dict[str, Any]]:
    on_tailnet = [peer.tailnet for peer in node.peers.values() if node.address_of(peer) == peer.tailnet]
    return [
        {"interface": TAILNET, "sources": None if node.has_metrics and node.own.tailnet else on_tailnet},
        {"interface": None, "sources": node.lan_peers},
    ]


def _remove_chain(context: Context) -> None:
    if not context.home and rules.chain_file(CHAIN).exists():
        context.warnings.extend(table.remove_chain(context.host, context.changes, name=CHAIN))


def _listens(host: Host, node: Node) -> bool:
    listeners = network.tcp_sockets(host, network.LISTENING)
    return any(one.port == node.own.port and one.address in (LOOPBACK, "0.0.0.0") for one in listeners)
