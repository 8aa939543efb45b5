DOCUMENTATION = r"""
module: _roce
short_description: Internal. The stages of a host of a RoCE fabric
description:
  - Only the role C(meshfleet.compute.roce_mesh) may use it.
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.stage
"""

EXAMPLES = r"""
- name: Use the role instead
  ansible.builtin.import_role:
    name: meshfleet.compute.roce_mesh
"""

from ..module_utils._host.entry import serve
from ..module_utils._roce import stages

if __name__ == "__main__":
    serve(stages.HANDLERS)
