DOCUMENTATION = r"""
module: _survey
short_description: Internal. What the playbooks ask of a host for no role in particular
description:
  - Only the collection's playbooks may use it. It changes nothing.
  - It finds what an absent role has left, and gathers a host's versions and logs for a diagnosis.
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.stage
"""

EXAMPLES = r"""
# Run a playbook instead: ansible-playbook meshfleet.compute.diagnose
"""

from ..module_utils._host.entry import serve
from ..module_utils._survey import stages

if __name__ == "__main__":
    serve(stages.HANDLERS)
