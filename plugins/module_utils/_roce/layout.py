"""Where the mesh keeps things on a host."""

from __future__ import annotations

import contextlib
import fcntl
from collections.abc import Iterator
from typing import Any

from .._host import stored
from .._host.changes import Changes
from .._host.host import Host
from .._host.ledger import SYSTEM_STATE

VERSION = 1
STATE = f"{SYSTEM_STATE}/roce"
PLAN = f"{STATE}/plan.json"
ADDRESSES = f"{STATE}/addresses.json"
UNDO = f"{STATE}/undo.json"
PREVIOUS = f"{STATE}/previous.json"
RUNTIME = "/run/meshfleet-roce"
KEEPER_PID = f"{RUNTIME}/keeper.pid"
SOFTWARE = "/opt/meshfleet/roce"
KEEPER = f"{SOFTWARE}/keeper.pyz"
ENV_FILE, SHELL_FILE = "/etc/meshfleet/roce.env", "/etc/meshfleet/roce.sh"

KEEPER_UNIT = "meshfleet-roce.service"
READY_UNIT = "meshfleet-roce-ready.service"
MARKER_UNIT = "meshfleet-roce-marker@{}.service"


def load(host: Host, file: str) -> dict[str, Any]:
    return stored.load(host.path(file), version=VERSION)


def shared_changes(host: Host, *, check_mode: bool) -> Changes:
    """For what both Ansible and the keeper change. Its ledger is under `lock`, not the host's lock."""
    return Changes(check_mode=check_mode, state=host.path(STATE), owns_state=True)


def store(host: Host, changes: Changes, file: str, document: dict[str, Any]) -> None:
    changes.file(host.path(file), stored.dump(document, version=VERSION))


def make_runtime_folder(host: Host) -> None:
    host.path(RUNTIME).mkdir(mode=0o700, parents=True, exist_ok=True)


@contextlib.contextmanager
def lock(host: Host) -> Iterator[None]:
    """Ansible and the keeper take turns."""
    make_runtime_folder(host)
    with host.path(f"{RUNTIME}/lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
