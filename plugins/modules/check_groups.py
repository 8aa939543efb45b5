# Documentation only: the action plugin of this name does the work, on the controller.

DOCUMENTATION = r"""
module: check_groups
short_description: Refuse an inventory whose groups are misspelt or all missing
description:
  - A group that differs from a known one only in letter case, punctuation or a plural counts as misspelt,
    unless its hosts are in the known one too.
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  known:
    description: The groups that switch features on.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Check the groups' names
  meshfleet.compute.check_groups:
    known: [tailnet, ray_head, ray_workers]
  run_once: true
"""
