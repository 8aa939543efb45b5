# Documentation only: the action plugin of this name does the work.

DOCUMENTATION = r"""
module: llm_check_fleet
short_description: Find the model's leader and members
description:
  - A step of the role C(meshfleet.compute.llm).
  - Returns C(leader), C(members), and C(lacking), which lists those that are not in the play.
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.settings_of_each_host
options:
  observed:
    description: The variable that holds each host's survey. With it, hosts of another model are refused.
    type: str
"""

EXAMPLES = r"""
- name: Run this step through its role, which supplies its input
  ansible.builtin.import_role:
    name: meshfleet.compute.llm
    tasks_from: validate
"""

RETURN = r"""
leader:
  description: The first host of the group.
  returned: success
  type: str
members:
  description: The hosts that are not marked absent.
  returned: success
  type: list
  elements: str
lacking:
  description: The members that are not in this run.
  returned: success
  type: list
  elements: str
"""
