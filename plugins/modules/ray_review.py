# Documentation only: the action plugin of this name does the work, on the controller.

DOCUMENTATION = r"""
module: ray_review
short_description: Decide from the hosts' previews what a Ray run has to do
description:
  - A step of the role C(meshfleet.compute.ray), which reads what the earlier steps registered.
  - Refuses hosts that do not reach each other, and a change that would lock out a member that is not ready.
  - Prints the cluster if there is nothing to do.
extends_documentation_fragment:
  - meshfleet.compute.common
"""

EXAMPLES = r"""
- name: Run this step through its role, which supplies its input
  ansible.builtin.import_role:
    name: meshfleet.compute.ray
"""

RETURN = r"""
settled:
  description: Whether there is nothing to do.
  returned: success
  type: bool
restarting:
  description: The nodes that need a restart.
  returned: success
  type: list
  elements: str
"""
