# Documentation only: the action plugin of this name does the work.

DOCUMENTATION = r"""
module: llm_model
short_description: Read a model's sizes, or bring its files to the leader
description:
  - A step of the role C(meshfleet.compute.llm).
  - Without O(bring), it returns C(model) and changes nothing.
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.settings
options:
  known:
    description: The C(model) that the leader has stored, which spares reading it again.
    type: dict
    default: {}
  bring:
    description: The C(model) whose files the leader is to have.
    type: dict
"""

EXAMPLES = r"""
- name: Run this step through its role, which supplies its input
  ansible.builtin.import_role:
    name: meshfleet.compute.llm
"""

RETURN = r"""
model:
  description: The model's files and sizes.
  returned: success
  type: dict
"""
