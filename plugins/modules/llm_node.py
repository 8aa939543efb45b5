from __future__ import annotations

DOCUMENTATION = r"""
module: llm_node
short_description: Run, stop or remove a host's part of the model
description:
  - A step of the role C(meshfleet.compute.llm).
  - A leader is waited for until it answers.
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  state:
    description: With V(retired), the service goes and the build stays.
    type: str
    choices: [present, stopped, retired, absent]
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
  timeout:
    description: Seconds to wait for the model to load.
    type: float
    default: 1800
"""

EXAMPLES = r"""
- name: Run, stop or remove a host's part of the model
  meshfleet.compute.llm_node:
    state: stopped
    patience: 300
"""

import sys

from ..module_utils._host.changes import Changes
from ..module_utils._host.entry import Spec, Values, converge
from ..module_utils._host.host import Host
from ..module_utils._llm import layout, service
from ..module_utils._llm.endpoint import Endpoint

SPEC: Spec = {
    "state": {"type": "str", "choices": ["present", "stopped", "retired", "absent"], "default": "present"},
    "node": {"type": "dict"},
    "kept": {"type": "dict"},
    "api_key": {"type": "str", "no_log": True},
    "patience": {"type": "float"},
    "timeout": {"type": "float", "default": 1800},
}


def apply(host: Host, changes: Changes, params: Values) -> Values:
    state, node, patience = params["state"], params["node"], params["patience"]
    if state != "present":
        service.stop(host, changes, patience=patience)
        if state == "retired":
            service.retire(host, changes)
        return {"warnings": service.remove(host, changes) if state == "absent" else []}
    layout.prepare(host, changes)
    if params["kept"]:
        changes.file(layout.PLAN, layout.dump(params["kept"]).encode())
    service.ensure(host, changes, node, python=sys.executable, api_key=params["api_key"], patience=patience)
    if node["is_leader"] and not changes.check_mode:
        Endpoint(node["url"]).await_ready(host, params["timeout"])
    return {}


def main() -> None:
    converge(SPEC, apply, required_if=[("state", "present", ["node"])])


if __name__ == "__main__":
    main()
