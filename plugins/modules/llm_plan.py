# Documentation only: the action plugin of this name does the work.

DOCUMENTATION = r"""
module: llm_plan
short_description: Plan what each of a model's hosts installs, measures and runs
description:
  - A step of the role C(meshfleet.compute.llm).
  - With O(measured), it prints the plan. One error lists every problem.
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  members:
    description: The hosts, the leader first.
    type: list
    elements: str
    required: true
  settings:
    description: The name of the variable in which each host holds its result of
      M(meshfleet.compute.role_settings).
    type: str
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
- name: Plan what each of a model's hosts installs, measures and runs
  meshfleet.compute.llm_plan:
    members: "{{ __llm_fleet.members }}"
    settings: __llm
    observed: __llm_seen
    model: "{{ __llm_model.model }}"
"""
