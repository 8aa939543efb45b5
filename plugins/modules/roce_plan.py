# Documentation only: the action plugin of this name does the work, on the controller.

DOCUMENTATION = r"""
module: roce_plan
short_description: Plan a RoCE fabric's addresses, tuning and relays
description:
  - A step of the role C(meshfleet.compute.roce_mesh).
  - One error lists every problem.
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  settings:
    description: The name of the variable in which each host holds its result of
      M(meshfleet.compute.role_settings).
    type: str
    required: true
  surveyed:
    description: The same, for M(meshfleet.compute.roce_survey).
    type: str
    required: true
  tuned:
    description: The same, for the stage V(settle) of M(meshfleet.compute.roce_node). Without it, the plan is
      made on the ports as they will be.
    type: str
"""

EXAMPLES = r"""
- name: Plan a RoCE fabric's addresses, tuning and relays
  meshfleet.compute.roce_plan:
    settings: __roce_mesh
    surveyed: __roce_mesh_seen
  run_once: true
"""
