# Documentation only: the action plugin of this name does the work, on the controller.

DOCUMENTATION = r"""
module: roce_write_plan
short_description: Print a RoCE fabric and write its plan to files
description:
  - A step of the role C(meshfleet.compute.roce_mesh).
  - Reads each host's C(ansible_facts.cx7), and writes under C(meshfleet_output).
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.settings_of_each_host
"""

EXAMPLES = r"""
- name: Run this step through its role, which supplies its input
  ansible.builtin.import_role:
    name: meshfleet.compute.roce_mesh
    tasks_from: plan
"""
