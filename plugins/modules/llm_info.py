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

from ..module_utils._host.entry import Values, observe
from ..module_utils._host.host import Host, read_text
from ..module_utils._host.systemd import Unit
from ..module_utils._llm import layout, proof
from ..module_utils._llm.endpoint import Endpoint


def look(host: Host, params: Values) -> Values:
    node = layout.load(layout.NODE)
    found = {"node": node, "active": Unit(host, layout.UNIT).state().active}
    if node.get("is_leader"):
        endpoint = Endpoint(node["url"])
        found.update(kept=layout.load(layout.PLAN), ready=endpoint.is_ready())
        found["loaded"] = json.loads(read_text(layout.LOADED) or "{}")
        found["completion"] = endpoint.complete() if params["prove"] and found["ready"] else None
    if node and params["prove"]:
        found["weights"] = proof.weights(host, node)
    return {"llm": found}


def main() -> None:
    observe({"prove": {"type": "bool", "default": False}}, look)


if __name__ == "__main__":
    main()
