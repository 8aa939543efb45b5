from __future__ import annotations

DOCUMENTATION = r"""
module: ray_node
short_description: Configure and run a planned Ray node
description:
  - A step of the role C(meshfleet.compute.ray).
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.home
  - meshfleet.compute.common.state
options:
  node:
    description: This host's node, from M(meshfleet.compute.ray_plan).
    type: dict
  folder:
    description: The virtual environment, from M(meshfleet.compute.ray_install).
    type: path
  token:
    description: The cluster's token.
    type: str
  roster:
    description: For the head, every member's address by name.
    type: dict
    default: {}
  variables:
    description: Environment variables for the node and the launcher, as a JSON object.
    type: str
  restart:
    description: Whether to restart a node that is serving.
    type: str
    choices: [never, always]
    default: never
  users:
    description: Accounts besides the login user that may use the cluster.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Stop and remove the node
  meshfleet.compute.ray_node:
    state: absent
  become: true
"""

RETURN = r"""
restart_needed:
  description: True if nothing was changed, because O(restart=never) and the changes need a restart.
  returned: with O(state=present)
  type: bool
"""

import json
from pathlib import Path

from ..module_utils._host.changes import Changes
from ..module_utils._host.entry import HOME_OPTION, STATE_OPTION, Spec, Values, converge
from ..module_utils._host.host import Host
from ..module_utils._ray import node
from ..module_utils._ray.layout import Layout

SPEC: Spec = {
    **HOME_OPTION,
    **STATE_OPTION,
    "node": {"type": "dict"},
    "folder": {"type": "path"},
    "token": {"type": "str", "no_log": True},
    "roster": {"type": "dict", "default": {}},
    "variables": {"type": "str", "no_log": True},
    "restart": {"type": "str", "choices": ["never", "always"], "default": "never"},
    "users": {"type": "list", "elements": "str", "default": []},
}


def apply(host: Host, changes: Changes, params: Values) -> Values:
    layout = Layout.at(params["home"])
    if params["state"] == "absent":
        return {"warnings": node.remove(host, changes, layout)}
    wanted = node.Configuration(
        node=params["node"],
        environment=Path(params["folder"]),
        roster=params["roster"],
        users=params["users"],
        token=params["token"],
        variables=json.loads(params["variables"] or "{}"),
    )
    return {"restart_needed": node.converge(host, changes, layout, wanted, restart=params["restart"])}


def main() -> None:
    converge(SPEC, apply, required_if=[("state", "present", ("node", "folder", "token"))])


if __name__ == "__main__":
    main()
