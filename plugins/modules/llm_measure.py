from __future__ import annotations

DOCUMENTATION = r"""
module: llm_measure
short_description: Measure a host's devices with llama.cpp
description:
  - A step of the role C(meshfleet.compute.llm).
  - It times a model of zeros on each device that is not known.
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  build:
    description: The build's name.
    type: str
    required: true
  accelerator:
    description: Unless V(cpu), llama.cpp must find a GPU.
    type: str
    required: true
  threads:
    description: The CPU's threads.
    type: int
    required: true
  environment:
    description: Variables for llama.cpp.
    type: dict
    default: {}
  known:
    description: Earlier C(devices), which keep their figures.
    type: dict
    default: {}
  held:
    description: The bytes that the running model takes of each device.
    type: dict
    default: {}
  targets:
    description: A port for each address whose round trip is wanted.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Run this step through its role, which supplies its input
  ansible.builtin.import_role:
    name: meshfleet.compute.llm
"""

RETURN = r"""
measured:
  description: llama.cpp's C(version), the C(devices), and C(round_trips) in seconds.
  returned: success
  type: dict
"""

from ..module_utils._host.changes import Changes
from ..module_utils._host.entry import Spec, Values, converge
from ..module_utils._host.host import Host
from ..module_utils._llm import layout, measure

SPEC: Spec = {
    "build": {"type": "str", "required": True},
    "accelerator": {"type": "str", "required": True},
    "threads": {"type": "int", "required": True},
    **{name: {"type": "dict", "default": {}} for name in ("environment", "known", "held", "targets")},
}


def apply(host: Host, _: Changes, params: Values) -> Values:
    programs = measure.Programs(host, layout.BUILDS / params.pop("build"), params.pop("environment"))
    trips = {
        address: measure.round_trip(address, int(port)) for address, port in params.pop("targets").items()
    }
    return {"measured": {**measure.measure(programs, **params), "round_trips": trips}}


def main() -> None:
    # It writes the model of zeros, and a build beside it would spoil its figures.
    converge(SPEC, apply)


if __name__ == "__main__":
    main()
