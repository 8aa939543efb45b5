# Documentation only: the action plugin of this name does the work, on the controller.

DOCUMENTATION = r"""
module: ray_verdict
short_description: Decide whether a change to a Ray cluster stays
description:
  - A step of the role C(meshfleet.compute.ray), which reads what the earlier steps registered.
  - Prints the cluster, unless it is to be rolled back.
extends_documentation_fragment:
  - meshfleet.compute.common
"""

EXAMPLES = r"""
- name: Run this step through its role, which supplies its input
  ansible.builtin.import_role:
    name: meshfleet.compute.ray
"""

RETURN = r"""
faults:
  description: Why each host that is not in the cluster is not.
  returned: success
  type: dict
going_back:
  description: The nodes to roll back.
  returned: success
  type: list
  elements: str
"""
