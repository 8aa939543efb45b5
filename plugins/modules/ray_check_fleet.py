# Documentation only: the action plugin of this name does the work, on the controller.

DOCUMENTATION = r"""
module: ray_check_fleet
short_description: Refuse an inventory that cannot make one Ray cluster
description:
  - A step of the role C(meshfleet.compute.ray).
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.settings_of_each_host
"""

EXAMPLES = r"""
- name: Run this step through its role, which supplies its input
  ansible.builtin.import_role:
    name: meshfleet.compute.ray
    tasks_from: validate
"""

RETURN = r"""
head:
  description: The head's name.
  returned: success
  type: str
"""
