# Documentation only: the action plugin of this name does the work.

DOCUMENTATION = r"""
module: batch_apply
short_description: Plan, stage, submit and cancel the jobs in batch_jobs
description:
  - A step of the role C(meshfleet.compute.batch).
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.settings
"""

EXAMPLES = r"""
- name: Run this step through its role, which supplies its input
  ansible.builtin.import_role:
    name: meshfleet.compute.batch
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
python:
  description: How the later steps start Python on this host.
  returned: success
  type: dict
"""
