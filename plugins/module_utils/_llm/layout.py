"""Where a host keeps what its models share. place.py has what each has to itself."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .._host import stored
from .._host.accounts import create
from .._host.changes import Changes
from .._host.host import Host
from .._host.ledger import SYSTEM_STATE

VERSION = 1
# Only the gateway's user may read the key.
USER, GATEWAY_USER = "meshfleet-llm", "meshfleet-haproxy"
STATE, SOFTWARE, RUN = SYSTEM_STATE / "llm", Path("/opt/meshfleet/llm"), Path("/run")
API_KEY, MODELS, CHECKSUMS = STATE / "api-key", STATE / "models", STATE / "checksums"
# A folder for each model of llm_models.
SERVED = STATE / "served"
ROOM, LOCKS = STATE / "room.json", STATE / "turns"
BUILDS, SUPERVISOR = SOFTWARE / "builds", SOFTWARE / "supervisor.pyz"


def load(file: Path) -> dict[str, Any]:
    return stored.load(file, version=VERSION)


def dump(document: dict[str, Any]) -> str:
    return stored.dump(document, version=VERSION)


def prepare(host: Host, changes: Changes) -> None:
    create(host, changes, USER, STATE)
    for folder in (STATE, SOFTWARE):
        changes.directory(folder)
