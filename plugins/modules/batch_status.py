# Documentation only: the action plugin of this name does the work.

DOCUMENTATION = r"""
module: batch_status
short_description: Read the state of the jobs in batch_jobs
description:
  - A step of the role C(meshfleet.compute.batch).
  - Returns what M(meshfleet.compute.batch_apply) does, or C(refusal) to say why it cannot.
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.settings
"""

EXAMPLES = r"""
- name: Run this step through its role, which supplies its input
  ansible.builtin.import_role:
    name: meshfleet.compute.batch
    tasks_from: status
"""

RETURN = r"""
jobs:
  description: Each job's name, scheduler, folder and counts of points.
  returned: success
  type: list
  elements: dict
unfit:
  description: Why each sized job that was skipped does not fit.
  returned: success
  type: dict
"""
