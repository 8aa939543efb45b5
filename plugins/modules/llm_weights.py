from __future__ import annotations

DOCUMENTATION = r"""
module: llm_weights
short_description: Bring a model's files to the leader, and record their checksums
description:
  - A step of the role C(meshfleet.compute.llm).
  - It checks for room first, and resumes a download.
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  stage:
    description:
      - V(survey) finds the files that need the other stages. It alone does anything in check mode.
      - V(bring) makes sure of a sound file, and replaces a damaged copy.
      - V(record) stores its checksums.
    type: str
    choices: [survey, bring, record]
    required: true
  shards:
    description:
      - Each with its C(path) and C(size), and for a copy its C(sha256), and its C(url) or C(origin).
      - The stages after V(survey) take one.
    type: list
    elements: dict
    required: true
  sent:
    description: A file on the host to move to the shard's path.
    type: str
  checked:
    description: What V(bring) returned.
    type: dict
  spans:
    description: The offset and size of each tensor that a worker may cache.
    type: list
    elements: list
    default: []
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
unchecked:
  description: The shards that are missing, or have no current checksums.
  returned: from V(survey)
  type: list
checked:
  description: The file's C(sha256) and C(stamp), or nothing if the controller has yet to send it.
  returned: from V(bring)
  type: dict
"""

from pathlib import Path

from ..module_utils._host.changes import Changes
from ..module_utils._host.entry import Spec, Values, converge
from ..module_utils._host.host import Host
from ..module_utils._llm import checksums, download, model_files

SPEC: Spec = {
    "stage": {"type": "str", "choices": ["survey", "bring", "record"], "required": True},
    "shards": {"type": "list", "elements": "dict", "required": True},
    "sent": {"type": "str"},
    "checked": {"type": "dict"},
    "spans": {"type": "list", "elements": "list", "default": []},
    "token": {"type": "str", "no_log": True},
}


def apply(_: Host, changes: Changes, params: Values) -> Values:
    if changes.check_mode:
        for shard in model_files.unchecked(params["shards"]):
            changes.note(shard["path"], "", f"{shard['size']:,} bytes of the model, and their checksums")
        return {"unchecked": []}
    if params["stage"] == "survey":
        return {"unchecked": model_files.unchecked(params["shards"])}
    (shard,) = params["shards"]
    if params["stage"] == "bring":
        hub = download.Hub(params["token"] or "")
        return {"checked": model_files.bring(changes, shard, hub, params["sent"])}
    checksums.store(changes, Path(shard["path"]), params["checked"], params["spans"])
    return {}


def main() -> None:
    converge(SPEC, apply, required_if=[("stage", "record", ["checked"])])


if __name__ == "__main__":
    main()
