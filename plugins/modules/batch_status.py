# Documentation only: the action plugin of this name does the work.

DOCUMENTATION = r"""
module: batch_status
short_description: Read the state of the jobs in batch_jobs
description:
  - A step of the role C(meshfleet.compute.batch).
  - Returns what M(meshfleet.compute.batch_apply) does, or C(refusal) to say why it cannot.
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  settings:
    description: The role's result of M(meshfleet.compute.role_settings).
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Read the run folders
  meshfleet.compute.batch_status:
    settings: "{{ __batch }}"
  register: __batch_found
"""
