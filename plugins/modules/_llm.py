DOCUMENTATION = r"""
module: _llm
short_description: Internal. The stages of a model's host
description:
  - Only the role C(meshfleet.compute.llm) may use it.
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.stage
"""

EXAMPLES = r"""
- name: Use the role instead
  ansible.builtin.import_role:
    name: meshfleet.compute.llm
"""

from ..module_utils._host.entry import serve
from ..module_utils._llm import stages

if __name__ == "__main__":
    serve(stages.HANDLERS)
