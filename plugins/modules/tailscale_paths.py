from __future__ import annotations

DOCUMENTATION = r"""
module: tailscale_paths
short_description: Find out whether tailnet paths are direct or relayed
description:
  - Sends a few of Tailscale's own pings to each peer. It needs no root.
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  peers:
    description: Tailnet addresses, by name.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Trace the path to the laptop
  meshfleet.compute.tailscale_paths:
    peers:
      laptop: 100.64.0.2
"""

RETURN = r"""
paths:
  description: By name, the C(kind) (V(direct), V(relayed) or V(none)), C(via) and C(milliseconds).
  returned: always
  type: dict
"""

from dataclasses import asdict

from ..module_utils._host.entry import observe
from ..module_utils._tailscale import paths


def main() -> None:
    observe(
        {"peers": {"type": "dict", "required": True}},
        lambda host, params: {
            "paths": {name: asdict(path) for name, path in paths.trace(host, params["peers"]).items()}
        },
    )


if __name__ == "__main__":
    main()
