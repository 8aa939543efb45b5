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
RUNTIME = "/run/meshfleet-roce"
SOFTWARE = "/opt/meshfleet/roce"
KEEPER = f"{SOFTWARE}/keeper.pyz"
ENV_FILE, SHELL_FILE = "/etc/meshfleet/roce.env", "/etc/meshfleet/roce.sh"

KEEPER_UNIT = "meshfleet-roce.service"
READY_UNIT = "meshfleet-roce-ready.service"
MARKER_UNIT = "meshfleet-roce-marker@{}.service"
MTU = 9000


def load(host: Host, file: str) -> dict[str, Any]:
    return stored.load(host.path(file), version=VERSION)


def own_changes(host: Host, *, check_mode: bool) -> Changes:
    """For what the keeper may change too. It has a ledger of its own, since it takes no host's lock."""
    return Changes(check_mode=check_mode, state=host.path(STATE), owns_state=True)


def store(host: Host, changes: Changes, file: str, document: dict[str, Any]) -> None:
    changes.file(host.path(file), stored.dump(document, version=VERSION))


@contextlib.contextmanager
def lock(host: Host) -> Iterator[None]:
    """Ansible and the keeper take turns."""
    host.path(RUNTIME).mkdir(mode=0o700, parents=True, exist_ok=True)
    with host.path(f"{RUNTIME}/lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
