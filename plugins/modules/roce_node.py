from __future__ import annotations

DOCUMENTATION = r"""
module: roce_node
short_description: Bring one host of a RoCE fabric to its plan
description:
  - A step of the role C(meshfleet.compute.roce_mesh).
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  stage:
    description: What to do. V(preview) runs every stage in check mode, and returns their refusals.
    type: str
    choices: [preview, install, address, tune, settle, relay, remove]
    required: true
  wanted:
    description: This host's plan, from M(meshfleet.compute.roce_plan). Leave it out to preview a removal.
    type: dict
  busy:
    description: The users of RDMA on the other hosts, whose traffic this one may be relaying.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Remove the mesh
  meshfleet.compute.roce_node:
    stage: remove
  become: true
"""

RETURN = r"""
pending:
  description: The stages that have work to do.
  returned: with O(stage=preview)
  type: list
  elements: str
problems:
  description: Why stages would refuse, each with C(cause) and C(remedy).
  returned: with O(stage=preview)
  type: list
  elements: dict
cx7:
  description: The facts of M(meshfleet.compute.cx7_facts), after tuning.
  returned: with O(stage=settle)
  type: dict
"""

from ..module_utils._host.changes import Changes
from ..module_utils._host.entry import Spec, Values, converge
from ..module_utils._host.host import Host
from ..module_utils._roce import node

SPEC: Spec = {
    "stage": {"type": "str", "choices": ["preview", *node.STAGES, "remove"], "required": True},
    "wanted": {"type": "dict"},
    "busy": {"type": "list", "elements": "str", "default": []},
}


def apply(host: Host, changes: Changes, params: Values) -> Values:
    if params["stage"] == "preview":
        return node.preview(host, changes, params["wanted"], busy=params["busy"])
    return node.run(host, changes, params["stage"], params["wanted"], busy=params["busy"])


def main() -> None:
    converge(SPEC, apply, required_if=[("stage", stage, ["wanted"]) for stage in node.STAGES])


if __name__ == "__main__":
    main()
