DOCUMENTATION = r"""
module: _monitor
short_description: Internal. The stages of the command, alerts and metrics
description:
  - Only the role C(meshfleet.compute.monitor) may use it.
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.stage
"""

EXAMPLES = r"""
- name: Use the role instead
  ansible.builtin.import_role:
    name: meshfleet.compute.monitor
"""

from ..module_utils._host.entry import serve
from ..module_utils._monitor import stages

if __name__ == "__main__":
    serve(stages.HANDLERS)
