from __future__ import annotations

DOCUMENTATION = r"""
module: ray_facts
short_description: Read what planning a Ray node needs to know of a host
description:
  - A step of the role C(meshfleet.compute.ray).
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.home
options:
  python:
    description: An interpreter of the user's own.
    type: path
  wheelhouse:
    description: A folder on the host, or a URL, with wheels to install in place of an index's.
    type: str
  hardware:
    description: Also set the facts of M(meshfleet.compute.compute_facts).
    type: bool
    default: false
  users:
    description: Accounts besides the login user that may use the cluster.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Look at the host
  meshfleet.compute.ray_facts:
  become: true
  register: seen
"""

RETURN = r"""
ray:
  description: Addresses, ports in use, the host's own firewall, and the stored node and roster.
  returned: always
  type: dict
"""

from ..module_utils._compute import facts as compute
from ..module_utils._host.entry import HOME_OPTION, Spec, Values, observe
from ..module_utils._host.host import Host
from ..module_utils._ray import facts
from ..module_utils._ray.layout import Layout

SPEC: Spec = {
    **HOME_OPTION,
    "python": {"type": "path"},
    "wheelhouse": {"type": "str", "no_log": True},
    "hardware": {"type": "bool", "default": False},
    "users": {"type": "list", "elements": "str", "default": []},
}


def look(host: Host, params: Values) -> Values:
    layout = Layout.at(params.pop("home"))
    hardware = {"compute": compute.gather(host, timeout=10)} if params.pop("hardware") else {}
    return {"ray": facts.gather(host, layout, **params), "ansible_facts": hardware}


def main() -> None:
    observe(SPEC, look)


if __name__ == "__main__":
    main()
