# Documentation only: the action plugin of this name does the work, on the controller.

DOCUMENTATION = r"""
module: ray_plan
short_description: Plan every Ray node's address, resources, ports and firewall
description:
  - A step of the role C(meshfleet.compute.ray).
  - One error lists every problem.
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.settings_of_each_host
options:
  observed:
    description: The name of the variable in which each host holds its result of
      M(meshfleet.compute.ray_facts).
    type: str
    required: true
  head_observed:
    description: What M(meshfleet.compute.ray_facts) found on a head that is outside the play.
    type: dict
"""

EXAMPLES = r"""
- name: Run this step through its role, which supplies its input
  ansible.builtin.import_role:
    name: meshfleet.compute.ray
"""

RETURN = r"""
hosts:
  description: Each host's node, firewall and paths to try.
  returned: success
  type: dict
roster:
  description: Every member's address by name, as a JSON object.
  returned: success
  type: str
stopping:
  description: The members that leave and may be at work.
  returned: success
  type: list
  elements: str
"""
