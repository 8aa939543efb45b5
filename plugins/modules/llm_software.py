# Documentation only: the action plugin of this name does the work.

DOCUMENTATION = r"""
module: llm_software
short_description: Make, give or receive a build of llama.cpp
description:
  - A step of the role C(meshfleet.compute.llm).
  - One host of each kind builds, and the others get its build by way of the controller.
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.settings
options:
  step:
    description: The host's entry in the plan's C(steps).
    type: dict
    required: true
  source:
    description: The controller's source archive. The default is downloaded.
    type: str
"""

EXAMPLES = r"""
- name: Run this step through its role, which supplies its input
  ansible.builtin.import_role:
    name: meshfleet.compute.llm
"""
