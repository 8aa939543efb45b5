from __future__ import annotations

DOCUMENTATION = r"""
module: llm_info
short_description: Read the state of a host's part of the model
description:
  - A step of the role C(meshfleet.compute.llm).
  - It runs as root or as the user who set the model up.
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  prove:
    description: Also read all weights on disk for their checksums, and on the leader ask for a completion.
    type: bool
    default: false
  wait_for:
    description: On a leader, first wait until it has finished its requests, or until it answers.
    type: str
    choices: [idle, ready]
  timeout:
    description: Seconds after which O(wait_for) fails.
    type: float
    default: 300
"""

EXAMPLES = r"""
- name: Read the state of a host's part of the model
  meshfleet.compute.llm_info:
    prove: true
"""

RETURN = r"""
llm:
  description:
    - C(active), C(node) and, with O(prove), C(weights).
    - On the leader also C(kept), C(ready), C(loaded) and C(completion).
  returned: success
  type: dict
"""

import json

from ..module_utils._host.entry import Spec, Values, observe
from ..module_utils._host.host import Host, read_text
from ..module_utils._host.systemd import Unit
from ..module_utils._llm import layout, proof
from ..module_utils._llm.endpoint import Endpoint

SPEC: Spec = {
    "prove": {"type": "bool", "default": False},
    "wait_for": {"type": "str", "choices": ["idle", "ready"]},
    "timeout": {"type": "float", "default": 300},
}


def look(host: Host, params: Values) -> Values:
    node = layout.load(layout.NODE)
    found = {"node": node, "active": Unit(host, layout.UNIT).state().active}
    if node.get("is_leader"):
        endpoint = Endpoint(node["url"])
        if params["wait_for"] == "ready":
            endpoint.await_ready(host, params["timeout"])
        elif params["wait_for"] == "idle" and found["active"]:
            endpoint.require_idle(params["timeout"])
        found.update(kept=layout.load(layout.PLAN), ready=endpoint.is_ready())
        found["loaded"] = json.loads(read_text(layout.LOADED) or "{}")
        found["completion"] = endpoint.complete() if params["prove"] and found["ready"] else None
    if node and params["prove"]:
        found["weights"] = proof.weights(host, node)
    return {"llm": found}


def main() -> None:
    observe(SPEC, look)


if __name__ == "__main__":
    main()
