from __future__ import annotations

DOCUMENTATION = r"""
module: roce_probe
short_description: Start sending link-local probes from each RDMA port
description:
  - A step of the role C(meshfleet.compute.roce_mesh).
  - M(meshfleet.compute.roce_survey) collects what was heard and ends the probes. Otherwise they end after
    ten minutes.
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.ports
options:
  enable:
    description: Turn on the ports that are off, until the probes end. Never in check mode.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Send probes
  meshfleet.compute.roce_probe:
  become: true
"""

RETURN = r"""
raised:
  description: The ports that were turned on.
  returned: always
  type: list
  elements: str
"""

from ..module_utils._host.changes import Changes
from ..module_utils._host.entry import PORTS_OPTION, Values, converge
from ..module_utils._host.host import Host
from ..module_utils._roce import probe, sysfs


def start(host: Host, changes: Changes, params: Values) -> Values:
    ports = list(sysfs.find(host, params["ports"]))
    return {"raised": probe.start(host, ports, enable=params["enable"] and not changes.check_mode)}


def main() -> None:
    converge({**PORTS_OPTION, "enable": {"type": "bool", "default": False}}, start)


if __name__ == "__main__":
    main()
