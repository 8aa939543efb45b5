from __future__ import annotations

DOCUMENTATION = r"""
module: llm_node
short_description: Run, stop, roll back or remove a host's part of the model
description:
  - A step of the role C(meshfleet.compute.llm).
  - A change is V(saved), V(stopped) and V(present), and then V(confirmed) or V(rolled_back).
  - V(present) restarts nothing. In check mode it says whether the host has to be V(stopped) first.
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  state:
    description: With V(retired), the service goes and the build stays.
    type: str
    choices: [present, saved, stopped, confirmed, rolled_back, retired, absent]
    default: present
  node:
    description: The host's entry in the plan's C(nodes).
    type: dict
  kept:
    description: The plan and measurements, for the leader to store.
    type: dict
  api_key:
    description: The endpoint's key. Without one, the leader makes one and keeps it.
    type: str
  patience:
    description: Seconds to wait for running requests before a stop. Without it, they are cut off.
    type: float
  is_serving:
    description: With V(saved), whether the model answers. If not, what an interrupted change saved stays.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Stop the service once it is idle
  meshfleet.compute.llm_node:
    state: stopped
    patience: 300
"""

RETURN = r"""
restarts:
  description: Whether the service's files differ from the plan.
  returned: with O(state=present)
  type: bool
pending:
  description: Whether anything differs.
  returned: with O(state=present)
  type: bool
unconfirmed:
  description: Whether the host still has what an earlier change saved.
  returned: with O(state=present)
  type: bool
is_serving:
  description: Whether this is a leader that answers.
  returned: with O(state=present)
  type: bool
can_go_back:
  description: Whether the host had a part of the model, at an address that it still has.
  returned: with O(state=saved)
  type: bool
workers:
  description: On the leader, the workers that it had.
  returned: with O(state=saved)
  type: list
  elements: str
"""

import sys

from ..module_utils._host.changes import Changes
from ..module_utils._host.entry import Spec, Values, converge
from ..module_utils._host.host import Host
from ..module_utils._llm import endpoint, layout, rollback, service

STATES = ["present", "saved", "stopped", "confirmed", "rolled_back", "retired", "absent"]
SPEC: Spec = {
    "state": {"type": "str", "choices": STATES, "default": "present"},
    "node": {"type": "dict"},
    "kept": {"type": "dict"},
    "api_key": {"type": "str", "no_log": True},
    "patience": {"type": "float"},
    "is_serving": {"type": "bool", "default": False},
}


def apply(host: Host, changes: Changes, params: Values) -> Values:
    state = params["state"]
    if state == "present":
        return start(host, changes, params)
    if state == "saved":
        return rollback.save(host, changes, is_serving=params["is_serving"])
    if state == "rolled_back":
        return {"warnings": rollback.roll_back(host, changes)}
    if state == "confirmed":
        rollback.confirm(changes, params["node"]["build"])
        return {}
    service.stop(host, changes, patience=params["patience"])
    if state == "retired":
        service.retire(host, changes)
    return {"warnings": service.remove(host, changes) if state == "absent" else []}


def start(host: Host, changes: Changes, params: Values) -> Values:
    layout.prepare(host, changes)
    wanted = service.files(host, params["node"], sys.executable, params["api_key"])
    running = endpoint.of_host(host)
    found = {
        "restarts": service.is_outdated(wanted),
        "unconfirmed": layout.PREVIOUS.exists(),
        "is_serving": bool(running and running.is_ready()),
    }
    if params["kept"]:
        changes.file(layout.PLAN, layout.dump(params["kept"]).encode())
    service.start(host, changes, params["node"], wanted)
    return {**found, "pending": bool(changes.diffs)}


def main() -> None:
    converge(SPEC, apply, required_if=[("state", state, ["node"]) for state in ("present", "confirmed")])


if __name__ == "__main__":
    main()
