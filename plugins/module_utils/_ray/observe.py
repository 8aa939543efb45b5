"""What the planner needs to know of a host."""

from __future__ import annotations

import os
import shutil
from dataclasses import replace
from pathlib import Path

from .._compute import facts
from .._host import accounts, machine
from .._host.host import Host
from .._host.network import TcpSocket
from .._host.problem import Problem
from .._host.stages import Context
from . import account, service, software, token
from .contract import Observed, Setup
from .layout import Layout
from .node import Node, Roster


def observe(context: Context, setup: Setup | None) -> Observed:
    host, layout = context.host, Layout(context.home)
    supervisor = service.supervisor(host, layout)
    node, roster, is_active = layout.stored_node(), layout.stored_roster(), supervisor.is_active()
    uid = os.geteuid() if layout.home else accounts.user_id(account.USER)
    running = node if is_active else None
    seen = Observed(
        machine=machine.observe(
            host, context.changes, subject="ray", is_own=lambda one: _is_own(one, running, uid)
        ),
        shm_bytes=shutil.disk_usage(host.path("/dev/shm")).total,
        node=node,
        previous_node=service.previous_node(context),
        is_active=is_active,
        is_serving=is_active and bool(service.listening_ports(host, layout)),
        roster=roster if node and node.is_head else Roster(),
        roster_digest=roster.digest(),
        token_sha256=token.digest(secret) if (secret := token.stored(layout)) else None,
        log_hint=supervisor.log_hint,
    )
    if not setup:
        return seen
    compute = facts.gather(host, timeout=10)
    context.facts["compute"] = compute.as_facts()
    python = software.users_python(setup)
    return replace(
        seen,
        compute=compute,
        python_version=_python_version(host, python) if python else None,
        problems=_problems(context, setup, has_systemd=seen.machine.has_systemd),
    )


def _is_own(listener: TcpSocket, running: Node | None, service_uid: int | None) -> bool:
    if not running:
        return False
    # Users' drivers take their ports from the worker range too.
    is_worker = running.ports["first_worker"] <= listener.port <= running.ports["last_worker"]
    return is_worker or (listener.uid == service_uid and listener.port in running.ports.values())


def _python_version(host: Host, python: str) -> str | None:
    done = host.run([python, "-c", "import sys; print(*sys.version_info[:2], sep='.')"])
    return done.stdout.strip() if done.ok else None


def _problems(context: Context, setup: Setup, *, has_systemd: bool) -> list[Problem]:
    problems, wheelhouse = [], context.secrets.get("wheelhouse")
    if not context.home and not has_systemd:
        problems.append(Problem("The host does not run systemd.", "Use it alone, with ray_embedded: true."))
    if wheelhouse and "://" not in wheelhouse and not Path(wheelhouse).expanduser().is_dir():
        problems.append(
            Problem("ray_wheelhouse is not a folder on this host.", "Copy it there, or give a URL.")
        )
    try:
        account.reader_ids(setup.users)
    except Problem as problem:
        problems.append(problem)
    return problems
