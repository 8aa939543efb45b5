DOCUMENTATION = r"""
module: _storage
short_description: Internal. The stages of shared storage
description:
  - Only the role C(meshfleet.compute.storage) may use it.
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.stage
"""

EXAMPLES = r"""
- name: Use the role instead
  ansible.builtin.import_role:
    name: meshfleet.compute.storage
"""

from ..module_utils._host.entry import serve
from ..module_utils._storage import stages

if __name__ == "__main__":
    serve(stages.HANDLERS)
