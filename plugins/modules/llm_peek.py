from __future__ import annotations

DOCUMENTATION = r"""
module: llm_peek
short_description: Read the size and first bytes of a model's files
description:
  - A step of the role C(meshfleet.compute.llm).
  - It changes nothing.
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  places:
    description: Paths on the host, or URLs.
    type: list
    elements: str
    required: true
  length:
    description: How many bytes to read of each.
    type: int
    default: 0
  token:
    description: The hub's access token.
    type: str
"""

EXAMPLES = r"""
- name: Read the size and first bytes of a model's files
  meshfleet.compute.llm_peek:
    places: [/srv/model.gguf]
"""

RETURN = r"""
files:
  description: For each, C(size), C(stamp), and C(head), compressed with zlib and in base64.
  returned: success
  type: list
"""

from ..module_utils._host.entry import Spec, Values, observe
from ..module_utils._host.host import Host
from ..module_utils._llm import download, model_files

SPEC: Spec = {
    "places": {"type": "list", "elements": "str", "required": True},
    "length": {"type": "int", "default": 0},
    "token": {"type": "str", "no_log": True},
}


def look(_: Host, params: Values) -> Values:
    hub = download.Hub(params["token"] or "")
    return {"files": [model_files.look(place, params["length"], hub) for place in params["places"]]}


def main() -> None:
    observe(SPEC, look)


if __name__ == "__main__":
    main()
