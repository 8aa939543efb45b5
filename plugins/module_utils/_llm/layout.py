"""Where a model's host keeps things."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .._host import stored
from .._host.accounts import create
from .._host.changes import Changes
from .._host.host import Host
from .._host.ledger import SYSTEM_STATE
from .node import Node, node_from_stored
from .stored_plan import VERSION as PLAN_VERSION
from .stored_plan import StoredPlan

VERSION = 1
USER, UNIT = "meshfleet-llm", "meshfleet-llm.service"
LOG_HINT = f"journalctl -u {UNIT}"
STATE, SOFTWARE = SYSTEM_STATE / "llm", Path("/opt/meshfleet/llm")
RUNTIME = Path("/run/meshfleet-llm")
# This host's part, and on the leader the whole plan with its measurements.
NODE, PLAN = STATE / "node.json", STATE / "plan.json"
PREVIOUS = STATE / "previous.json"
API_KEY, MODELS, SOURCES, TENSORS = (STATE / name for name in ("api-key", "models", "sources", "tensors"))
CHECKSUMS = STATE / "checksums"
BUILDS, SUPERVISOR = SOFTWARE / "builds", SOFTWARE / "supervisor.pyz"
# What the running leader has loaded where.
LOADED = RUNTIME / "loaded.json"


def load(file: Path) -> dict[str, Any]:
    return stored.load(file, version=VERSION)


def dump(document: dict[str, Any]) -> str:
    return stored.dump(document, version=VERSION)


def stored_node() -> Node | None:
    return node_from_stored(found) if (found := load(NODE)) else None


def stored_plan() -> StoredPlan | None:
    found = stored.load(PLAN, version=PLAN_VERSION, oldest=1)
    return StoredPlan.from_stored(found) if found else None


def dump_plan(plan: StoredPlan) -> str:
    return stored.dump(plan.as_stored(), version=PLAN_VERSION)


def prepare(host: Host, changes: Changes) -> None:
    create(host, changes, USER, STATE)
    for folder in (STATE, SOFTWARE):
        changes.directory(folder)
