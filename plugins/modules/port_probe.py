from __future__ import annotations

DOCUMENTATION = r"""
module: port_probe
short_description: Find out whether a host reaches TCP ports
description:
  - Nothing need listen there yet, since a refusal also proves the path.
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  targets:
    description: Mappings with C(address) and C(port). Further keys are returned unchanged.
    type: list
    elements: dict
    required: true
  timeout:
    description: Seconds to keep trying.
    type: float
    default: 15
"""

EXAMPLES = r"""
- name: Try the head
  meshfleet.compute.port_probe:
    targets:
      - {address: 100.64.0.1, port: 6379}
"""

RETURN = r"""
probes:
  description: Each target with its C(outcome) (V(open), V(closed) or V(unreachable)) and the C(source)
    address.
  returned: always
  type: list
  elements: dict
"""

from ..module_utils._host import network
from ..module_utils._host.entry import Spec, observe

SPEC: Spec = {
    "targets": {"type": "list", "elements": "dict", "required": True},
    "timeout": {"type": "float", "default": 15},
}


def main() -> None:
    observe(
        SPEC, lambda _, params: {"probes": network.probe_all(params["targets"], seconds=params["timeout"])}
    )


if __name__ == "__main__":
    main()
