from __future__ import annotations

DOCUMENTATION = r"""
module: llm_survey
short_description: Find what a host offers a model
description:
  - A step of the role C(meshfleet.compute.llm).
  - It changes nothing.
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  state:
    description: With V(absent), it only finds which model the host serves.
    type: str
    choices: [present, absent]
    default: present
  accelerator:
    description: What to build for.
    type: str
    choices: [auto, cuda, rocm, cpu]
    default: auto
  binaries:
    description: The folder of the user's own build.
    type: str
  environment:
    description: Variables for llama.cpp.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Find what a host offers a model
  meshfleet.compute.llm_survey:
    accelerator: auto
"""

RETURN = r"""
llm:
  description: Hardware, addresses, toolkit, installed builds, the stored node and plan, and any C(problem).
  returned: success
  type: dict
"""

from ..module_utils._host.entry import STATE_OPTION, Spec, Values, observe
from ..module_utils._host.host import Host
from ..module_utils._llm import survey

SPEC: Spec = {
    **STATE_OPTION,
    "accelerator": {"type": "str", "choices": ["auto", "cuda", "rocm", "cpu"], "default": "auto"},
    "binaries": {"type": "str"},
    "environment": {"type": "dict", "default": {}},
}


def look(host: Host, params: Values) -> Values:
    is_leaving = params.pop("state") == "absent"
    return {"llm": survey.role(host) if is_leaving else survey.gather(host, **params)}


def main() -> None:
    observe(SPEC, look)


if __name__ == "__main__":
    main()
