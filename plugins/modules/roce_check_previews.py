# Documentation only: the action plugin of this name does the work, on the controller.

DOCUMENTATION = r"""
module: roce_check_previews
short_description: Refuse a plan that any host cannot follow
description:
  - A step of the role C(meshfleet.compute.roce_mesh).
  - Returns C(pending), the stages that have work to do on any host.
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  previewed:
    description: The name of the variable in which each host holds its preview from
      M(meshfleet.compute.roce_node).
    type: str
    required: true
  hosts:
    description: The hosts that must have one.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Run this step through its role, which supplies its input
  ansible.builtin.import_role:
    name: meshfleet.compute.roce_mesh
"""

RETURN = r"""
pending:
  description: The stages that have work on any host.
  returned: success
  type: list
  elements: str
"""
