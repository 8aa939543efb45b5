DOCUMENTATION = r"""
module: _batch
short_description: Internal. The stages of batch jobs
description:
  - Only the role C(meshfleet.compute.batch) may use it.
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.stage
"""

EXAMPLES = r"""
- name: Use the role instead
  ansible.builtin.import_role:
    name: meshfleet.compute.batch
"""

from ..module_utils._batch import stages
from ..module_utils._host.entry import serve

if __name__ == "__main__":
    serve(stages.HANDLERS)
