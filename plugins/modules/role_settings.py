# Documentation only: the action plugin of this name does the work, on the controller.

DOCUMENTATION = r"""
module: role_settings
short_description: Check and convert the variables of one of this collection's roles
description:
  - Used inside the roles. Returns the variables without their prefix and with defaults filled in, secrets
    left out.
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  role:
    description: The calling role.
    type: str
    choices: [batch, llm, ray, roce_mesh, tailscale]
    required: true
"""

EXAMPLES = r"""
- name: Run this step through its role, which supplies its input
  ansible.builtin.import_role:
    name: meshfleet.compute.ray
    tasks_from: validate
"""
