# Documentation only: the action plugin of this name does the work, on the controller.

DOCUMENTATION = r"""
module: _fleet
short_description: Internal. The steps of a playbook that belong to no role
description:
  - Only the collection's playbooks may use it. It may change in any release.
  - It checks the inventory's groups, saves reports and diagnoses, and names the hosts that a run has lost.
extends_documentation_fragment:
  - meshfleet.compute.common
"""

EXAMPLES = r"""
# Run a playbook instead: ansible-playbook meshfleet.compute.status
"""
