from __future__ import annotations

DOCUMENTATION = r"""
module: ray_node
short_description: Take a host one stage towards its planned Ray node
description:
  - A step of the role C(meshfleet.compute.ray).
  - V(preview) needs check mode. It tries the paths to other nodes, and says which stages have work.
  - V(install) puts Ray beside any version that is in use. V(start) closes the ports, configures the node and
    starts it. V(confirm) drops what was kept for V(roll_back), which follows a V(stop).
  - V(drain) keeps a node from joining again, and V(remove) removes only what this collection made.
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.home
options:
  stage:
    description: What to do.
    type: str
    choices: [preview, install, stop, start, confirm, roll_back, drain, remove]
    required: true
  settings:
    description: The host's result of M(meshfleet.compute.role_settings).
    type: dict
  planned:
    description: The host's entry in the result of M(meshfleet.compute.ray_plan).
    type: dict
  roster:
    description: Every member's address by name, as a JSON object.
    type: str
  restart:
    description: With V(start), restart the node even if it is serving.
    type: bool
    default: false
  token:
    description: For a worker, the head's token.
    type: str
  python:
    description: An interpreter of the user's own.
    type: path
  wheelhouse:
    description: A folder on the host, or a URL, with wheels to install in place of an index's.
    type: str
  index_url:
    description: The package index, in place of the default.
    type: str
  packages_index_url:
    description: An index that is searched first for further packages.
    type: str
  variables:
    description: Environment variables for the node and the launcher, as a JSON object.
    type: str
  install_variables:
    description: Environment variables for uv and pip, as a JSON object.
    type: str
"""

EXAMPLES = r"""
- name: Stop and remove the node
  meshfleet.compute.ray_node:
    stage: remove
  become: true
"""

RETURN = r"""
pending:
  description: The stages that have work.
  returned: with O(stage=preview)
  type: list
  elements: str
restarts:
  description: Whether starting would restart a running node.
  returned: with O(stage=preview)
  type: bool
switches:
  description: Whether the node has, or will have, an earlier configuration to go back to.
  returned: with O(stage=preview)
  type: bool
probes:
  description: Each path with its C(outcome) (V(open), V(closed) or V(unreachable)) and C(source) address.
  returned: with O(stage=preview)
  type: list
  elements: dict
cluster:
  description: As from M(meshfleet.compute.ray_cluster_info).
  returned: with O(stage=preview), on a head with nothing pending
  type: dict
member:
  description: The C(address) and C(port) at which the node is to come back.
  returned: with O(stage=roll_back)
  type: dict
"""

from ..module_utils._host.changes import Changes
from ..module_utils._host.entry import HOME_OPTION, Spec, Values, converge
from ..module_utils._host.host import Host
from ..module_utils._ray import stages

# Variables travel as text: for a mapping, Ansible would blank every "1" in the result.
SECRETS = ("token", "wheelhouse", "index_url", "packages_index_url", "variables", "install_variables")
SPEC: Spec = {
    **HOME_OPTION,
    "stage": {"type": "str", "choices": stages.NAMES, "required": True},
    "settings": {"type": "dict"},
    "planned": {"type": "dict"},
    "roster": {"type": "str"},
    "restart": {"type": "bool", "default": False},
    "python": {"type": "path"},
    **{name: {"type": "str", "no_log": True} for name in SECRETS},
}


def apply(host: Host, changes: Changes, params: Values) -> Values:
    return dict(getattr(stages.Stages(host, changes, params), params["stage"])())


def main() -> None:
    planned = ("preview", "install", "start", "confirm", "roll_back")
    needs = [("stage", stage, ("settings", "planned", "roster")) for stage in planned]
    converge(SPEC, apply, required_if=needs)


if __name__ == "__main__":
    main()
