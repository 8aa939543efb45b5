# Documentation only: the action plugin of this name does the work, on the controller.

DOCUMENTATION = r"""
module: ray_review
short_description: Decide from the hosts' previews what a Ray run has to do
description:
  - A step of the role C(meshfleet.compute.ray), which reads what the earlier steps registered.
  - Refuses hosts that do not reach each other, and a change that would lock out a member that is not ready.
  - Prints the cluster if there is nothing to do.
extends_documentation_fragment:
  - meshfleet.compute.common
"""

EXAMPLES = r"""
- name: Review the previews
  meshfleet.compute.ray_review:
  run_once: true
  register: __ray_work
"""
