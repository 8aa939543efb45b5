# Documentation only: the action plugin of this name does the work, on the controller.

DOCUMENTATION = r"""
module: ray_check_paths
short_description: Refuse a Ray cluster whose hosts do not reach each other
description:
  - A step of the role C(meshfleet.compute.ray).
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  probed:
    description: The name of the variable in which each host holds its result of
      M(meshfleet.compute.port_probe).
    type: str
    required: true
  plan:
    description: The result of M(meshfleet.compute.ray_plan).
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Check the paths
  meshfleet.compute.ray_check_paths:
    probed: __ray_probed
    plan: "{{ __ray_plan }}"
  run_once: true
"""
