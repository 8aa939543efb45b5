# Documentation only: the action plugin of this name does the work.

DOCUMENTATION = r"""
module: llm_plan
short_description: Plan what each of a model's hosts installs, measures and runs
description:
  - A step of the role C(meshfleet.compute.llm).
  - With O(measured), it prints the plan. One error lists every problem.
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.settings_of_each_host
options:
  members:
    description: The hosts, the leader first.
    type: list
    elements: str
    required: true
  observed:
    description: The name of the variable in which each host holds its result of
      M(meshfleet.compute.llm_survey).
    type: str
    required: true
  measured:
    description: The name of the variable in which each host holds its result of
      M(meshfleet.compute.llm_measure).
    type: str
  model:
    description: The C(model) of M(meshfleet.compute.llm_model).
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Run this step through its role, which supplies its input
  ansible.builtin.import_role:
    name: meshfleet.compute.llm
"""

RETURN = r"""
steps:
  description: What each host has to build, receive and measure.
  returned: success
  type: dict
nodes:
  description: Each host's service, once the hosts are measured.
  returned: success
  type: dict
"""
