# Documentation only: the action plugin of this name does the work, on the controller.

DOCUMENTATION = r"""
module: roce_plan
short_description: Plan a RoCE fabric's addresses, tuning and relays
description:
  - A step of the role C(meshfleet.compute.roce_mesh).
  - One error lists every problem.
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.settings_of_each_host
options:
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
- name: Run this step through its role, which supplies its input
  ansible.builtin.import_role:
    name: meshfleet.compute.roce_mesh
"""

RETURN = r"""
hosts:
  description: Each host's addresses, routes, rules, markers and environment.
  returned: success
  type: dict
"""
