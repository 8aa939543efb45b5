# Documentation only: the action plugin of this name does the work.

DOCUMENTATION = r"""
module: batch_verdict
short_description: Fail unless the jobs that were waited for are done
description:
  - A step of the role C(meshfleet.compute.batch).
  - It comes after the report, which has the reasons.
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  jobs:
    description: The C(jobs) that the step before returned.
    type: list
    elements: dict
    required: true
"""

EXAMPLES = r"""
- name: Run this step through its role, which supplies its input
  ansible.builtin.import_role:
    name: meshfleet.compute.batch
"""
