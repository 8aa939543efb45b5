from __future__ import annotations

DOCUMENTATION = r"""
module: firewall_chain
short_description: Close TCP ports to all but named sources
description:
  - Keeps one chain in the nftables table C(inet meshfleet), loaded at boot by C(meshfleet-firewall.service).
  - Other ports and other tables are left alone. Loopback is always admitted.
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.state
options:
  name:
    description: The chain's name.
    type: str
    required: true
  ports:
    description: Ports, or ranges such as V(20400-20480), to close.
    type: list
    elements: str
  allow:
    description: Who is admitted. Each entry matches on all of its keys.
    type: list
    elements: dict
    default: []
    suboptions:
      sources:
        description: IPv4 addresses. An empty list admits nobody; leave it out to admit any.
        type: list
        elements: str
      interface:
        description: The interface that packets must arrive on.
        type: str
      ports:
        description: Some of O(ports). The default is all of them.
        type: list
        elements: str
"""

EXAMPLES = r"""
- name: Admit one host to a port
  meshfleet.compute.firewall_chain:
    name: example
    ports: ["9000"]
    allow:
      - sources: [192.0.2.7]
  become: true
"""

from ..module_utils._firewall import table
from ..module_utils._host.entry import STATE_OPTION, Spec, Values, converge
from ..module_utils._host.problem import Problem
from ..module_utils._host.stages import Context

STRINGS = {"type": "list", "elements": "str"}
SPEC: Spec = {
    **STATE_OPTION,
    "name": {"type": "str", "required": True},
    "ports": STRINGS,
    "allow": {
        "type": "list",
        "elements": "dict",
        "default": [],
        "options": {"sources": STRINGS, "interface": {"type": "str"}, "ports": STRINGS},
    },
}


def apply(context: Context, params: Values) -> Values:
    host, changes = context.host, context.changes
    if params["state"] == "absent":
        context.warnings.extend(table.remove_chain(host, changes, name=params["name"]))
    elif params["ports"]:
        table.ensure_chain(host, changes, name=params["name"], ports=params["ports"], allow=params["allow"])
    else:
        raise Problem("No ports were given.", "List them in `ports`.")
    return {}


def main() -> None:
    converge(SPEC, apply)


if __name__ == "__main__":
    main()
