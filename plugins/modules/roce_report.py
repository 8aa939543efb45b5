# Documentation only: the action plugin of this name does the work, on the controller.

DOCUMENTATION = r"""
module: roce_report
short_description: Report on a RoCE fabric's cables, or on the traffic over them
description:
  - A step of the role C(meshfleet.compute.roce_mesh).
  - Returns C(report), and the C(schedule) for M(meshfleet.compute.roce_traffic).
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.settings_of_each_host
options:
  surveyed:
    description: The same, for M(meshfleet.compute.roce_survey).
    type: str
    required: true
  traffic:
    description: The same, for the three steps of M(meshfleet.compute.roce_traffic).
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Run this step through its role, which supplies its input
  ansible.builtin.import_role:
    name: meshfleet.compute.roce_mesh
    tasks_from: status
"""

RETURN = r"""
report:
  description: The C(subject), C(items) and C(problems).
  returned: success
  type: dict
"""
