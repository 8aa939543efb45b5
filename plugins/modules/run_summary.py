# Documentation only: the action plugin of this name does the work, on the controller.

DOCUMENTATION = r"""
module: run_summary
short_description: Name the hosts that a run did not converge
description:
  - The last step of C(site.yml). It prints nothing if every host took part to the end.
extends_documentation_fragment:
  - meshfleet.compute.common
"""

EXAMPLES = r"""
- name: Sum up
  meshfleet.compute.run_summary:
  run_once: true
"""
