from __future__ import annotations

DOCUMENTATION = r"""
module: roce_survey
short_description: Look at a host's RDMA ports, their cables, their configuration and their users
description:
  - A step of the role C(meshfleet.compute.roce_mesh), after M(meshfleet.compute.roce_probe) on every host.
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.ports
options:
  listen_seconds:
    description: The least time to listen for probes.
    type: float
    default: 0.5
  link_seconds:
    description: How long to wait for ports that have no link yet.
    type: float
    default: 0
  nccl_library:
    description: A library to check for the switchless-ring patch.
    type: str
  diagnose:
    description: Also compare the host with its stored plan.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Look at the ports
  meshfleet.compute.roce_survey:
  become: true
"""

RETURN = r"""
survey:
  description: What M(meshfleet.compute.roce_plan) and M(meshfleet.compute.roce_report) read.
  returned: always
  type: dict
"""

from ..module_utils._host.entry import PORTS_OPTION, Spec, observe
from ..module_utils._roce import survey

SPEC: Spec = {
    **PORTS_OPTION,
    "listen_seconds": {"type": "float", "default": 0.5},
    "link_seconds": {"type": "float", "default": 0},
    "nccl_library": {"type": "str"},
    "diagnose": {"type": "bool", "default": False},
}


def main() -> None:
    observe(SPEC, lambda host, params: {"survey": survey.gather(host, params)})


if __name__ == "__main__":
    main()
