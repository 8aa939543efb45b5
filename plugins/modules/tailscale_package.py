from __future__ import annotations

DOCUMENTATION = r"""
module: tailscale_package
short_description: Install and start Tailscale
description:
  - Supports the Debian, Fedora and Arch families. An installed Tailscale is only started, never upgraded.
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.state
options:
  repository:
    description: The vendor's repository, or a mirror with its layout. Arch uses pacman's own mirrors.
    type: str
    default: https://pkgs.tailscale.com/stable
  has_key:
    description: If false, refuse to install, since the host could not log in afterwards.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Install Tailscale
  meshfleet.compute.tailscale_package:
  become: true
"""

from ..module_utils._host.entry import STATE_OPTION, Spec, Values, converge
from ..module_utils._host.stages import Context
from ..module_utils._tailscale import package

SPEC: Spec = {
    **STATE_OPTION,
    "repository": {"type": "str", "default": "https://pkgs.tailscale.com/stable"},
    "has_key": {"type": "bool", "default": True},
}


def apply(context: Context, params: Values) -> Values:
    if params["state"] == "absent":
        context.warnings.extend(package.remove(context.host, context.changes))
    else:
        package.install(
            context.host, context.changes, base_url=params["repository"], has_key=params["has_key"]
        )
    return {}


def main() -> None:
    converge(SPEC, apply)


if __name__ == "__main__":
    main()
