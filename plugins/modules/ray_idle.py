from __future__ import annotations

DOCUMENTATION = r"""
module: ray_idle
short_description: Wait until Ray nodes can stop without ending anyone's work
description:
  - A step of the role C(meshfleet.compute.ray).
  - Runs on the head, and fails naming the jobs and actors that remain.
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.home
options:
  nodes:
    description: The nodes that are about to stop.
    type: list
    elements: str
    required: true
  timeout:
    description: Seconds to wait.
    type: int
    default: 300
"""

EXAMPLES = r"""
- name: Wait for the laptop's work
  meshfleet.compute.ray_idle:
    nodes: [laptop]
"""

from ..module_utils._host.entry import HOME_OPTION, Spec, Values, observe
from ..module_utils._host.host import Host
from ..module_utils._ray.cluster import Cluster
from ..module_utils._ray.layout import Layout

SPEC: Spec = {
    **HOME_OPTION,
    "nodes": {"type": "list", "elements": "str", "required": True},
    "timeout": {"type": "int", "default": 300},
}


def look(host: Host, params: Values) -> Values:
    Cluster(host, Layout.at(params["home"])).require_idle(params["nodes"], params["timeout"])
    return {}


def main() -> None:
    observe(SPEC, look)


if __name__ == "__main__":
    main()
