# Documentation only: the action plugin of this name does the work.

DOCUMENTATION = r"""
module: batch_collect
short_description: Wait for jobs, and fetch their results
description:
  - A step of the role C(meshfleet.compute.batch).
  - It prints progress while it waits, and returns C(jobs) and C(unfit).
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.settings
options:
  jobs:
    description: The C(jobs) that the step before returned.
    type: list
    elements: dict
    required: true
  python:
    description: The C(python) that the step before returned.
    type: dict
    required: true
  unfit:
    description: The C(unfit) that the step before returned.
    type: dict
    default: {}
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
"""
