from __future__ import annotations

DOCUMENTATION = r"""
module: ray_install
short_description: Install Ray, its Python and its service user
description:
  - A step of the role C(meshfleet.compute.ray).
  - A new set of versions or packages is installed beside the one in use, which is not touched.
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.home
options:
  version:
    description: Ray's version.
    type: str
    required: true
  python_version:
    description: Python's minor version.
    type: str
    required: true
  python:
    description: An interpreter of the user's own.
    type: path
  wheelhouse:
    description: A folder on the host, or a URL, with wheels to install in place of an index's.
    type: str
  index_url:
    description: The package index, in place of the default.
    type: str
  packages:
    description: Further requirements.
    type: list
    elements: str
    default: []
  packages_index_url:
    description: An index that is searched first for O(packages).
    type: str
  variables:
    description: Environment variables for uv and pip, as a JSON object.
    type: str
"""

EXAMPLES = r"""
- name: Install Ray
  meshfleet.compute.ray_install:
    version: "2.61.0"
    python_version: "3.12"
  become: true
"""

RETURN = r"""
folder:
  description: The virtual environment.
  returned: always
  type: str
"""

import json

from ..module_utils._host import accounts
from ..module_utils._host.changes import Changes
from ..module_utils._host.entry import HOME_OPTION, Spec, Values, converge
from ..module_utils._host.host import Host
from ..module_utils._ray import account
from ..module_utils._ray.layout import Layout
from ..module_utils._ray.software import Installer, Software

SPEC: Spec = {
    **HOME_OPTION,
    "version": {"type": "str", "required": True},
    "python_version": {"type": "str", "required": True},
    "python": {"type": "path"},
    "packages": {"type": "list", "elements": "str", "default": []},
    # `variables` is text: for a mapping, Ansible would blank every "1" in the result.
    **{
        name: {"type": "str", "no_log": True}
        for name in ("wheelhouse", "index_url", "packages_index_url", "variables")
    },
}


def apply(host: Host, changes: Changes, params: Values) -> Values:
    layout = Layout.at(params.pop("home"))
    software = Software(**{**params, "variables": json.loads(params["variables"] or "{}")})
    # Refuse a foreign file now, and not after the download.
    for path in (layout.state, layout.launcher, layout.software):
        changes.claim(path)
    if not layout.home:
        accounts.create(host, changes, account.USER, layout.work)
    return {"folder": str(Installer(host, changes, layout, software).run())}


def main() -> None:
    converge(SPEC, apply)


if __name__ == "__main__":
    main()
