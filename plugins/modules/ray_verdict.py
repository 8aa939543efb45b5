# Documentation only: the action plugin of this name does the work, on the controller.

DOCUMENTATION = r"""
module: ray_verdict
short_description: Decide whether a change to a Ray cluster stays
description:
  - A step of the role C(meshfleet.compute.ray), which reads what the earlier steps registered.
  - Returns C(faults) by host, and C(going_back), the nodes to roll back. If none, prints the cluster.
extends_documentation_fragment:
  - meshfleet.compute.common
"""

EXAMPLES = r"""
- name: Judge the change
  meshfleet.compute.ray_verdict:
  run_once: true
  register: __ray_verdict
"""
