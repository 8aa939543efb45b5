DOCUMENTATION = r"""
module: _tailscale
short_description: Internal. The stages of a Tailscale node
description:
  - Only the role C(meshfleet.compute.tailscale) may use it.
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.stage
"""

EXAMPLES = r"""
- name: Use the role instead
  ansible.builtin.import_role:
    name: meshfleet.compute.tailscale
"""

from ..module_utils._host.entry import serve
from ..module_utils._tailscale import stages

if __name__ == "__main__":
    serve(stages.HANDLERS)
