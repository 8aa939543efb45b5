from __future__ import annotations

DOCUMENTATION = r"""
module: llm_build
short_description: Install a build of llama.cpp beside any that runs
description:
  - A step of the role C(meshfleet.compute.llm).
  - The build comes from one of O(binaries), O(source) and O(packed), unless it is there.
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  build:
    description: The build's name.
    type: str
    required: true
  binaries:
    description: The folder of the user's own build.
    type: str
  source:
    description: A source archive on the host.
    type: str
  how:
    description: With O(source), the C(version), CMake's C(options) and the C(environment).
    type: dict
  packed:
    description: Another host's build, as an archive on this one.
    type: str
  pack_to:
    description: Where to write such an archive.
    type: str
"""

EXAMPLES = r"""
- name: Run this step through its role, which supplies its input
  ansible.builtin.import_role:
    name: meshfleet.compute.llm
"""

from pathlib import Path

from ..module_utils._host.changes import Changes
from ..module_utils._host.entry import Spec, Values, converge
from ..module_utils._host.host import Host
from ..module_utils._llm import layout, software

SPEC: Spec = {
    "build": {"type": "str", "required": True},
    "how": {"type": "dict"},
    **{name: {"type": "str"} for name in ("binaries", "source", "packed", "pack_to")},
}


def apply(host: Host, changes: Changes, params: Values) -> Values:
    layout.prepare(host, changes)
    build = params["build"]
    if build not in software.installed():
        if params["binaries"]:
            software.copy(changes, build, params["binaries"])
        elif params["source"]:
            software.compile_here(host, changes, build, Path(params["source"]), params["how"])
        elif params["packed"]:
            software.unpack(changes, build, Path(params["packed"]))
    if params["pack_to"] and not changes.check_mode:
        software.pack(build, Path(params["pack_to"]))
    return {}


def main() -> None:
    converge(SPEC, apply, required_together=[("source", "how")])


if __name__ == "__main__":
    main()
