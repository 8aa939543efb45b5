from __future__ import annotations

DOCUMENTATION = r"""
module: llm_weights
short_description: Bring a model's files to the leader
description:
  - A step of the role C(meshfleet.compute.llm).
  - It checks for room first, and resumes a download.
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  shards:
    description: Each with its C(path) and C(size), and for a download its C(url) and C(sha256).
    type: list
    elements: dict
    required: true
  sent:
    description: For a shard's path, a file on the host to move there.
    type: dict
    default: {}
  token:
    description: The hub's access token.
    type: str
"""

EXAMPLES = r"""
- name: Run this step through its role, which supplies its input
  ansible.builtin.import_role:
    name: meshfleet.compute.llm
"""

RETURN = r"""
lacking:
  description: The shards that the controller has yet to send.
  returned: success
  type: list
"""

from ..module_utils._host.changes import Changes
from ..module_utils._host.entry import Spec, Values, converge
from ..module_utils._host.host import Host
from ..module_utils._llm import download, model_files

SPEC: Spec = {
    "shards": {"type": "list", "elements": "dict", "required": True},
    "sent": {"type": "dict", "default": {}},
    "token": {"type": "str", "no_log": True},
}


def apply(_: Host, changes: Changes, params: Values) -> Values:
    lacking = []
    for shard in model_files.lacking(params["shards"], arrived=params["sent"]):
        if "origin" in shard and shard["path"] not in params["sent"] and not changes.check_mode:
            lacking.append(shard)
        else:
            model_files.bring(
                changes, shard, download.Hub(params["token"] or ""), params["sent"].get(shard["path"])
            )
    return {"lacking": lacking}


def main() -> None:
    converge(SPEC, apply)


if __name__ == "__main__":
    main()
