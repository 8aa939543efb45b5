from __future__ import annotations

DOCUMENTATION = r"""
module: ray_idle
short_description: Wait until Ray nodes can stop without ending anyone's work
description:
  - A step of the role C(meshfleet.compute.ray).
  - Runs on the head, and fails naming the jobs and actors that remain.
  - Draining cannot be undone, so the role does not run this in check mode.
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.home
options:
  nodes:
    description: The nodes that are about to stop.
    type: list
    elements: str
    required: true
  drain:
    description: Have Ray give the nodes no new work, and end each once it is idle.
    type: bool
    default: false
  silence_is_idle:
    description: Do not wait for a head whose API does not answer.
    type: bool
    default: false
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
from ..module_utils._ray.work import Vigil

SPEC: Spec = {
    **HOME_OPTION,
    "nodes": {"type": "list", "elements": "str", "required": True},
    "drain": {"type": "bool", "default": False},
    "silence_is_idle": {"type": "bool", "default": False},
    "timeout": {"type": "int", "default": 300},
}


def look(host: Host, params: Values) -> Values:
    cluster = Cluster(host, Layout.at(params["home"]))
    Vigil(cluster, params["nodes"], params["drain"], params["silence_is_idle"]).wait(params["timeout"])
    return {}


def main() -> None:
    observe(SPEC, look)


if __name__ == "__main__":
    main()
