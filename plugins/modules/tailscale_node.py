from __future__ import annotations

DOCUMENTATION = r"""
module: tailscale_node
short_description: Declare a Tailscale node's login and settings
description:
  - Compares with the running daemon and changes what differs. A setting that is left out is left alone.
  - Refuses a change that would cut Ansible's connection.
  - O(state=absent) logs out only a node that this module logged in and that carries no TCP connection.
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.state
options:
  auth_key:
    description:
      - An auth key, a Headscale pre-auth key or an OAuth client secret. Needed only to log in.
      - An OAuth secret makes a permanent, pre-approved node, unless it ends in C(?ephemeral=true).
    type: str
  repository:
    description: If given, first do what M(meshfleet.compute.tailscale_package) does, with this repository.
    type: str
  login_server:
    description: The control server's URL, for Headscale.
    type: str
  tags:
    description: The tags that the node must have been granted. On Headscale they come from the key.
    type: list
    elements: raw
  hostname:
    description: The node's name in the tailnet. Empty means the host's own.
    type: raw
  advertise_routes:
    description: Networks that the node offers to route. Being an exit node is not affected.
    type: list
    elements: raw
  accept_routes:
    description: Use the routes that other nodes offer.
    type: bool
  accept_dns:
    description: Use the tailnet's DNS settings.
    type: bool
  ssh:
    description: Run Tailscale SSH.
    type: bool
  timeout:
    description: Seconds to wait for the login, and again for approval.
    type: int
    default: 30
  reached_as:
    description: The name by which Ansible reaches the host, so that a rename cannot take it away.
    type: str
    default: ""
  carries_ansible:
    description: Keep the node with O(state=absent), because Ansible reaches other hosts through it.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Join the tailnet
  meshfleet.compute.tailscale_node:
    auth_key: "{{ lookup('ansible.builtin.env', 'TS_AUTHKEY') }}"
    accept_dns: false
  become: true
"""

RETURN = r"""
ansible_facts:
  description: Those of M(meshfleet.compute.tailscale_facts).
  returned: with O(state=present)
  type: dict
kept:
  description: Why the node was not logged out, or null.
  returned: with O(state=absent)
  type: str
"""

from ..module_utils._host.entry import STATE_OPTION, Spec, Values, converge
from ..module_utils._host.stages import Context
from ..module_utils._tailscale import desired, stages
from ..module_utils._tailscale.contract import Leave

SPEC: Spec = {
    **STATE_OPTION,
    "auth_key": {"type": "str", "no_log": True},
    "repository": {"type": "str"},
    "login_server": {"type": "str"},
    "tags": {"type": "list", "elements": "raw"},
    "hostname": {"type": "raw"},
    "advertise_routes": {"type": "list", "elements": "raw"},
    **{switch: {"type": "bool"} for switch in desired.SWITCHES},
    "timeout": {"type": "int", "default": 30},
    "reached_as": {"type": "str", "default": ""},
    "carries_ansible": {"type": "bool", "default": False},
}


def apply(context: Context, params: Values) -> Values:
    if params["state"] == "absent":
        return {"kept": stages.log_out(context, Leave(params["reached_as"], params["carries_ansible"]))}
    stages.converge(
        context, desired.parse(params), params["repository"], params["timeout"], params["reached_as"]
    )
    return {}


def main() -> None:
    converge(SPEC, apply)


if __name__ == "__main__":
    main()
