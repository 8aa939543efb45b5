# Documentation only: the action plugin of this name does the work.

DOCUMENTATION = r"""
module: llm_check_fleet
short_description: Find the model's leader and members
description:
  - A step of the role C(meshfleet.compute.llm).
  - Returns C(leader), C(members), and C(lacking), which lists those that are not in the play.
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  settings:
    description: The name of the variable in which each host holds its result of
      M(meshfleet.compute.role_settings).
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Find the model's leader and members
  meshfleet.compute.llm_check_fleet:
    settings: __llm
"""
