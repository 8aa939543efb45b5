from __future__ import annotations

DOCUMENTATION = r"""
module: ray_cluster_info
short_description: Read a Ray cluster's nodes from its head
description:
  - Runs on the head as any user of the cluster. A head that does not answer is reported, not fatal.
  - On a worker, it gives only that worker's copy of the roster.
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.home
options:
  wait_for:
    description: Members to wait for, by name, each with the C(address) and C(port) at which the head must
      reach it.
    type: dict
    default: {}
  timeout:
    description: Seconds to wait for them.
    type: int
    default: 180
"""

EXAMPLES = r"""
- name: List the nodes
  meshfleet.compute.ray_cluster_info:
  register: answer
"""

RETURN = r"""
cluster:
  description:
    - C(nodes) are those alive, and C(roster) the members that the head keeps.
    - C(missing) says why each awaited member is not there, and C(problem) why the head gave no answer.
    - C(dashboard_url) and C(launcher) say how to use the cluster.
  returned: always
  type: dict
"""

from ..module_utils._host.entry import HOME_OPTION, Spec, Values, observe
from ..module_utils._host.host import Host
from ..module_utils._ray.cluster import Cluster
from ..module_utils._ray.layout import Layout

SPEC: Spec = {
    **HOME_OPTION,
    "wait_for": {"type": "dict", "default": {}},
    "timeout": {"type": "int", "default": 180},
}


def look(host: Host, params: Values) -> Values:
    return {"cluster": Cluster(host, Layout.at(params["home"])).survey(params["wait_for"], params["timeout"])}


def main() -> None:
    observe(SPEC, look)


if __name__ == "__main__":
    main()
