# Documentation only: the action plugin of this name does the work, on the controller.

DOCUMENTATION = r"""
module: subject_report
short_description: Turn what modules found into a report
description:
  - Returns C(report), with C(subject), C(items) and C(problems), for M(meshfleet.compute.show_reports).
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  subject:
    description: What the report is about.
    type: str
    choices: [batch, compute, llm, llm_proof, tailscale, ray, ray_proof]
    required: true
  found:
    description: The name of the variable in which the module's result is registered.
    type: str
    required: true
  also_found:
    description: The name of a second such variable, for the paths of V(tailscale) or the workers of V(ray).
    type: str
  settings:
    description: The role's result of M(meshfleet.compute.role_settings).
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Count the hardware
  meshfleet.compute.compute_facts:
  register: counted

- name: Make the report
  meshfleet.compute.subject_report:
    subject: compute
    found: counted
  run_once: true
  register: compute_report
"""

RETURN = r"""
report:
  description: The C(subject), C(items) and C(problems).
  returned: success
  type: dict
"""
