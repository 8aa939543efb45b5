from __future__ import annotations

DOCUMENTATION = r"""
module: ray_proof
short_description: Run tasks, move an object and compute on each GPU of a Ray cluster
description:
  - Runs on the head as any user of the cluster. It takes no CPUs from running work.
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.home
options:
  timeout:
    description: Seconds that the nodes get to answer.
    type: int
    default: 120
"""

EXAMPLES = r"""
- name: Prove every node
  meshfleet.compute.ray_proof:
  register: answer
"""

RETURN = r"""
proof:
  description: C(nodes) has each living node's C(tasks), C(object) and C(gpus); C(problem) says why none ran.
  returned: always
  type: dict
"""

from ..module_utils._host.entry import HOME_OPTION, observe
from ..module_utils._ray import verify
from ..module_utils._ray.layout import Layout


def main() -> None:
    observe(
        {**HOME_OPTION, "timeout": {"type": "int", "default": 120}},
        lambda host, params: {
            "proof": verify.prove(host, Layout.at(params["home"]), seconds=params["timeout"])
        },
    )


if __name__ == "__main__":
    main()
